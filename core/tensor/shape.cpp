#include <algorithm>
#include <ostream>

#include <fmt/ranges.h>

#include <tapegrad/core/tensor/shape.hpp>

namespace tapegrad {

void Shape::refuse(Shape shape, std::size_t size) {
  if (shape.rank() == max_rank) fail("shape: a tensor has at most {} axes; merge some", max_rank);
  if (static_cast<std::ptrdiff_t>(size) < 0) {
    fail("shape: an axis cannot have size {}", static_cast<std::ptrdiff_t>(size));
  }
  fail("shape: {} with a further axis of {} passes the limit of {} elements a tensor; use batches",
       shape, size, max_size);
}

Shape Shape::with(std::size_t axis, std::size_t size) const {
  Shape result = *this;
  std::uint32_t& chosen = result.sizes_[max_rank - rank_ + axis];
  chosen = 1;
  if (size > max_size || size * result.size() > max_size) refuse(without(axis), size);
  chosen = static_cast<std::uint32_t>(size);
  return result;
}

Shape Shape::without(std::size_t axis) const {
  Shape result;
  for (std::size_t i = 0; i < rank_; ++i) {
    if (i != axis) result.push_back((*this)[i]);
  }
  return result;
}

std::optional<Shape> broadcast_shapes(const Shape& a, const Shape& b) {
  Shape result;
  const std::size_t rank = std::max(a.rank(), b.rank());
  for (std::size_t slot = Shape::max_rank - rank; slot < Shape::max_rank; ++slot) {
    const std::size_t m = a.aligned(slot), n = b.aligned(slot);
    if (m != n && m != 1 && n != 1) return std::nullopt;
    result.push_back(m == 1 ? n : m);
  }
  return result;
}

std::string to_string(const Shape& shape) {
  return fmt::format("[{}]", fmt::join(shape.to_vector(), ", "));
}

std::ostream& operator<<(std::ostream& out, const Shape& shape) { return out << to_string(shape); }

}  // namespace tapegrad
