// Passing data in and out of a plan.
#include <bit>

#include <tapegrad/core/plan/plan.hpp>

namespace tapegrad {

Plan::~Plan() = default;

void Plan::set_number(std::byte* address, double value) const {
  with_type(dtype_, [&]<class T>(T) { *reinterpret_cast<T*>(address) = static_cast<T>(value); });
}

bool Plan::take_numbers(const Recording& tape) {
  bool changed = !std::exchange(has_constants_, true);
  for (Number& number : numbers_) {
    const double value = tape.nodes[number.node].number;
    if (std::bit_cast<std::uint64_t>(value) == std::bit_cast<std::uint64_t>(number.value)) continue;
    number.value = value;
    set_number(number.address, value);
    changed = true;
  }
  for (const auto& [scalars, array] : arrays_)
    changed = scalars->take_numbers(tape.nodes.data(), array) || changed;
  if (changed) constants_.run();
  return changed;
}

bool Plan::take_tensors(const Recording& tape) {
  bool changed = false;
  for (std::size_t i = 0; i < tensors_.size(); ++i) {
    const Tensor& tensor = tape.sources.tensors[i];
    changed = changed || (tensor.data() != tensors_[i].data() &&
                          std::memcmp(tensor.data(), tensors_[i].data(),
                                      tensor.size() * size_of(tensor.dtype())) != 0);
    tensors_[i] = tensor;
    feeds_[i] = {tensors_[i].data()};
  }
  return changed;
}

Tensor Plan::copy_result(std::size_t i) {
  auto& [view, handed_out] = results_[i];
  std::swap(handed_out[0], handed_out[1]);
  Tensor& tensor = handed_out[0];
  if (tensor.is_shared() || tensor.shape() != view.shape)
    tensor = Tensor::empty(view.shape, result_dtype_);
  copy_values(view_of(tensor), result_dtype_, view, dtype_);
  return tensor;
}

}  // namespace tapegrad
