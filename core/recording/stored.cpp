#include <tapegrad/core/recording/stored.hpp>

namespace tapegrad {

ParameterState::ParameterState(const Tensor& value, std::string given_name)
    : memory(detail::allocate(storage_bytes(value.shape(), value.dtype()))),
      view(View::of(memory.get(), value.shape(), value.dtype())),
      dtype(value.dtype()),
      name(std::move(given_name)) {
  std::memset(memory.get(), 0, storage_bytes(value.shape(), dtype));
  copy_values(view, dtype, view_of(value), dtype);
}

double ParameterState::item() const {
  if (view.shape.size() != 1) return value().item();
  return dtype == f32 ? *view.as<float>() : *view.as<double>();
}

void ParameterState::note_change() {
  if (Undo::innermost_) Undo::innermost_->earlier_.emplace_back(shared_from_this(), value());
  ++version;
}

void ParameterState::store(const View& given, Dtype type) {
  note_change();
  copy_values(view, dtype, given, type);
}

void ParameterState::store_rows(std::span<const std::uint32_t> rows, const View& given,
                                Dtype type) {
  note_change();
  changed_rows = {{rows.begin(), rows.end()}, version};
  for (std::size_t i = 0; i < rows.size(); ++i)
    copy_values(view.row(rows[i], dtype), dtype, given.row(i, type), type);
}

void ParameterState::store_result(const View& given, Dtype type) {
  if (type == f64 || dtype == f32) return store(given, type);
  Tensor merged = value();
  const Tensor rounded = to_tensor(given, f32);
  const float* next = rounded.values<float>().data();
  for (double& element : merged.mutable_values<double>()) {
    if (const float fresh = *next++; fresh != static_cast<float>(element)) element = fresh;
  }
  store(view_of(merged), f64);
}

Undo::~Undo() {
  innermost_ = outer_;
  for (; !earlier_.empty(); earlier_.pop_back()) {
    const auto& [state, value] = earlier_.back();
    copy_values(state->view, state->dtype, view_of(value), state->dtype);
    ++state->version;
  }
}

void Undo::keep_changes() {
  if (outer_) outer_->earlier_.append_range(earlier_);
  earlier_.clear();
}

}  // namespace tapegrad
