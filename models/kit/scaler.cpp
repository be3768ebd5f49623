#include <algorithm>
#include <limits>

#include <tapegrad/models/kit/scaler.hpp>

namespace tapegrad {

Scaler Scaler::fit(const Tensor& rows, Scaling scaling, bool spares_flags) {
  if (rows.shape().rank() != 2) fail("Scaler: shape {} is not [rows, columns]", rows.shape());
  constexpr double infinity = std::numeric_limits<double>::infinity();
  struct Column {
    double low = infinity, high = -infinity, count = 0, mean = 0, squares = 0;
    bool is_flag = true;
  };
  std::vector<Column> columns(rows.shape().cols());
  const Tensor doubles = rows.to(f64);
  const auto each_known = [&](auto visit) {
    const auto values = doubles.values<double>();
    for (std::size_t row = 0; row < values.size(); row += columns.size()) {
      for (std::size_t j = 0; j < columns.size(); ++j) {
        if (!std::isnan(values[row + j])) visit(columns[j], values[row + j]);
      }
    }
  };
  each_known([](Column& c, double x) {
    c.low = std::min(c.low, x), c.high = std::max(c.high, x), ++c.count;
    c.is_flag &= x == 0 || x == 1;
  });
  each_known([](Column& c, double x) { c.mean += x / c.count; });
  // In units of the range, so that neither tiny nor huge values leave the range of a double.
  each_known([](Column& c, double x) {
    const double deviation = (x - c.mean) / (c.high - c.low);
    c.squares += deviation * deviation;
  });

  Scaler scaler;
  for (const Column& c : columns) {
    const double range = c.high - c.low;
    const bool constant = !(range > 4 * std::numeric_limits<double>::epsilon() * std::abs(c.mean));
    if (range == infinity)
      fail("Scaler: column {} spans more than a float64 can hold", scaler.mean.size() + 1);
    double offset = 0, spread = 1;
    if (scaling == Scaling::standard)
      offset = c.mean, spread = range * std::sqrt(c.squares / c.count);
    if (spares_flags && c.is_flag) spread = 1;
    if (scaling == Scaling::min_max) offset = c.count > 0 ? c.low : 0, spread = range;
    scaler.mean.push_back(c.mean);
    scaler.offset.push_back(offset);
    scaler.spread.push_back(constant && scaling != Scaling::none ? infinity : spread);
  }
  return scaler;
}

Tensor Scaler::apply(const Tensor& rows, Dtype dtype) const {
  const std::size_t columns = mean.size();
  if (rows.shape().cols() != columns)
    fail("Scaler: shape {} does not have {} columns", rows.shape(), columns);
  const Tensor doubles = rows.to(f64);
  const auto from = doubles.values<double>();
  Tensor result = Tensor::empty(rows.shape(), dtype);
  with_type(dtype, [&]<class T>(T) {
    const auto to = result.mutable_values<T>();
    for (std::size_t row = 0; row < from.size(); row += columns) {
      for (std::size_t j = 0; j < columns; ++j)
        to[row + j] = static_cast<T>(apply(from[row + j], j));
    }
  });
  return result;
}

}  // namespace tapegrad
