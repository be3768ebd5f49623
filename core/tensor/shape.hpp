#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include <tapegrad/core/support/error.hpp>

namespace tapegrad {

// The sizes of up to four axes. They are stored right-aligned behind leading ones, which is how
// broadcasting lines them up.
class Shape {
 public:
  static constexpr std::size_t max_rank = 4;
  static constexpr std::size_t max_size = (std::size_t{1} << 31) - 1;

  constexpr Shape() = default;
  template <std::integral... Sizes>
  [[gnu::always_inline]] Shape(Sizes... sizes) {
    (push_back(static_cast<std::size_t>(sizes)), ...);
  }
  template <std::integral Size>
  Shape(const std::vector<Size>& sizes) {
    for (const Size size : sizes) push_back(static_cast<std::size_t>(size));
  }

  std::size_t rank() const { return rank_; }
  std::size_t operator[](std::size_t axis) const { return sizes_[max_rank - rank_ + axis]; }
  std::size_t size() const { return rows() * cols(); }
  // Seen as a matrix: the last axis, and all the others together.
  std::size_t cols() const { return sizes_[3]; }
  std::size_t rows() const { return std::size_t{sizes_[0]} * sizes_[1] * sizes_[2]; }
  // Axis `slot` of the same shape with ones in front up to rank four.
  std::size_t aligned(std::size_t slot) const { return sizes_[slot]; }
  const std::array<std::uint32_t, max_rank>& aligned() const { return sizes_; }

  std::vector<std::size_t> to_vector() const {
    std::vector<std::size_t> sizes(rank_);
    for (std::size_t i = 0; i < rank_; ++i) sizes[i] = (*this)[i];
    return sizes;
  }

  [[gnu::always_inline]] void push_back(std::size_t size) {
    if (rank_ == max_rank || size > max_size || size * this->size() > max_size) refuse(*this, size);
    sizes_ = {sizes_[1], sizes_[2], sizes_[3], static_cast<std::uint32_t>(size)};
    ++rank_;
  }
  // The same shape with one axis resized, or dropped.
  Shape with(std::size_t axis, std::size_t size) const;
  Shape without(std::size_t axis) const;

  // Whether broadcasting can turn this shape into `other`.
  bool stretches_to(const Shape& other) const {
    bool fits = rank_ <= other.rank_;
    for (std::size_t i = 0; i < max_rank; ++i)
      fits &= sizes_[i] == 1 || sizes_[i] == other.sizes_[i];
    return fits;
  }

  friend bool operator==(const Shape& a, const Shape& b) {
    return a.rank_ == b.rank_ &&
           (a.rank_ == 0 || std::memcmp(&a.sizes_, &b.sizes_, sizeof(sizes_)) == 0);
  }

 private:
  [[noreturn]] static void refuse(Shape shape, std::size_t size);

  std::array<std::uint32_t, max_rank> sizes_{1, 1, 1, 1};
  std::uint32_t rank_ = 0;
};

// NumPy's rule: line the axes up from the right; a size of 1 stretches. Empty if they disagree.
std::optional<Shape> broadcast_shapes(const Shape& a, const Shape& b);

std::string to_string(const Shape& shape);
std::ostream& operator<<(std::ostream& out, const Shape& shape);

namespace detail {
// Lets fmt print any type that has a to_string.
template <class T>
struct TextFormatter : fmt::formatter<fmt::string_view> {
  auto format(const T& value, fmt::format_context& context) const {
    return fmt::formatter<fmt::string_view>::format(to_string(value), context);
  }
};
}  // namespace detail

}  // namespace tapegrad

template <>
struct fmt::formatter<tapegrad::Shape> : tapegrad::detail::TextFormatter<tapegrad::Shape> {};
