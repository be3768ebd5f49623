#include <algorithm>

#include <tapegrad/models/kit/derived.hpp>

namespace tapegrad {

std::vector<Derived> derived_inputs(const Schema& schema) {
  std::vector<Derived> derived;
  if (!schema.shape.empty()) return derived;
  std::size_t source = 0;
  for (const Feature& feature : schema.features) {
    for (const double period : feature.periods)
      derived.insert(derived.end(), {{source, period}, {source, period, 0.25}});  // sine, cosine
    if (feature.has_gaps) derived.push_back({source});
    source += feature.inputs();
  }
  return derived;
}

Tensor with_derived(const Tensor& rows, const std::vector<Derived>& derived) {
  if (derived.empty()) return rows;
  const std::size_t count = rows.shape()[0], width = rows.shape()[1];
  const Tensor doubles = rows.to(f64);
  Tensor result = Tensor::empty({count, width + derived.size()});
  auto to = result.mutable_values<double>().begin();
  for (std::size_t i = 0; i < count; ++i) {
    const auto row = doubles.values<double>().subspan(i * width, width);
    to = std::ranges::copy(row, to).out;
    for (const Derived& each : derived) *to++ = each(row);
  }
  return result;
}

}  // namespace tapegrad
