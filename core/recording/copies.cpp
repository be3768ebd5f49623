#include <tapegrad/core/recording/arena.hpp>
#include <tapegrad/core/recording/copies.hpp>

namespace tapegrad {

std::byte* Copies::of(ParameterState& parameter, Dtype dtype) {
  const View& stored = parameter.view;
  if (stored.shape.size() < ParameterState::large) return nullptr;
  Copy& copy = copies_[&parameter];
  const bool is_known = !copy.parameter.expired() && copy.dtype == dtype;
  if (is_known && copy.tapes_ago == 0) return nullptr;
  if (!is_known) {
    const std::size_t bytes = storage_bytes(stored.shape, dtype);
    std::size_t of_this_tape = bytes;
    for (const auto& [other, each] : copies_) {
      if (each.tapes_ago == 0 && !each.parameter.expired())
        of_this_tape += storage_bytes(other->view.shape, dtype);
    }
    detail::require_within_memory_limit(of_this_tape);
    copy = {parameter.weak_from_this(), detail::allocate(bytes), dtype};
  }
  const View view = View::of(copy.memory.get(), stored.shape, dtype);
  const auto& [rows, version_after] = parameter.changed_rows;
  if (is_known && copy.version + 1 == version_after && version_after == parameter.version) {
    for (const std::uint32_t row : rows)
      copy_values(view.row(row, dtype), dtype, stored.row(row, parameter.dtype), parameter.dtype);
  } else if (!is_known || copy.version != parameter.version) {
    copy_values(view, dtype, stored, parameter.dtype);
  }
  copy.version = parameter.version, copy.tapes_ago = 0;
  return view.data;
}

void Copies::end_tape() {
  for (auto& [parameter, copy] : copies_) ++copy.tapes_ago;
  std::erase_if(copies_, [](const auto& each) {
    return each.second.tapes_ago > 16 || each.second.parameter.expired();
  });
}

}  // namespace tapegrad
