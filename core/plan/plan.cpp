// Deciding whether a plan fits a new recording, and passing data in and out of it.
#include <bit>

#include <tapegrad/core/plan/plan.hpp>
#include <tapegrad/core/plan/signature.hpp>

namespace tapegrad {

Plan::~Plan() = default;

bool Plan::matches(const Recording& tape, std::span<const Var> results) const {
  // Equal counts come first, and equal words so far imply that the next one exists.
  const std::uint64_t* next = signature_.data();
  return plan::spell_out(tape, results, [&](auto... words) {
    std::uint64_t difference = 0;
    ((difference |= *next++ ^ words), ...);
    return difference == 0;
  });
}

void Plan::set_number(std::byte* address, double value) const {
  with_type(dtype_, [&]<class T>(T) { *reinterpret_cast<T*>(address) = static_cast<T>(value); });
}

bool Plan::take_constants(const Recording& tape) {
  bool changed = !std::exchange(has_constants_, true);
  for (Number& number : numbers_) {
    const double value = tape.nodes[number.node].number;
    if (std::bit_cast<std::uint64_t>(value) == std::bit_cast<std::uint64_t>(number.value)) continue;
    number.value = value;
    set_number(number.address, value);
    changed = true;
  }
  if (changed) constants_.run();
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
