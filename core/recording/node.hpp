// How a node lies in memory, and how one is referred to.
#pragma once

#include <algorithm>
#include <limits>
#include <span>

#include <tapegrad/core/kernels/settings.hpp>
#include <tapegrad/core/support/hints.hpp>
#include <tapegrad/core/tensor/view.hpp>

namespace tapegrad {

struct Op;
class Var;

using Index = std::uint32_t;  // a position on a tape
inline constexpr Index no_index = std::numeric_limits<Index>::max();

// What a tensor-valued node keeps in the tape's arena.
struct Detail {
  View value;
  Settings settings;
  std::span<const Index> inputs;
};

// A scalar with at most two inputs fits in these 24 bytes. So does an element of a vector, whose
// second operand is `element_at` plus its position. Any other node points to its Detail.
struct Node {
  static constexpr Index in_detail = no_index - 1, element_at = 1U << 31;
  static constexpr Shape scalar_shape{};

  const Op* op;
  std::array<Index, 2> operands;
  union {
    double number;
    float number_f32;
    Detail* detail;
  };

  bool is_small() const { return operands[0] != in_detail; }
  const Shape& shape() const { return is_small() ? scalar_shape : detail->value.shape; }
  bool is_element() const { return operands[1] >= element_at && operands[1] != no_index; }
  Index position() const { return operands[1] - element_at; }
  Settings settings() const {
    if (!is_small()) return detail->settings;
    return is_element() ? Settings(SliceRange{.start = position()}) : no_settings;
  }
  View value() { return is_small() ? View{reinterpret_cast<std::byte*>(&number)} : detail->value; }
  // The value of a single number on a float64 tape; 0 if it has none yet.
  double f64_or_zero() const {
    if (TAPEGRAD_USUALLY(is_small())) return number;
    return detail->value.data ? *detail->value.as<double>() : 0;
  }
  // Valid until the tape grows.
  std::span<const Index> inputs() const {
    if (!is_small()) return detail->inputs;
    return {operands.data(), std::size_t{operands[0] != no_index} + (operands[1] < element_at)};
  }
  bool reads(Index node) const { return std::ranges::contains(inputs(), node); }
};

// The serial number of a tape and a position on it. Only a tape can make one. If the node is a
// single number, the handle has a copy, so that scalar code keeps its values in registers.
class Handle {
 public:
  Handle() = default;
  std::uint32_t serial() const { return static_cast<std::uint32_t>(bits_ / serial_unit); }
  Index index() const { return static_cast<Index>(bits_); }
  bool is_recorded() const { return bits_ != 0; }
  bool holds_number() const { return (bits_ & without_number) == 0; }

 private:
  friend struct Cursor;
  friend class Nodes;
  friend class LeanArg;
  // From the top: 31 bits of serial number, the flag below, and a position, which is under 2^31.
  static constexpr std::uint64_t without_number = std::uint64_t{1} << 32,
                                 serial_unit = 2 * without_number;
  Handle(std::uint64_t bits, double number) : bits_(bits), number_(number) {}

  std::uint64_t bits_ = 0;
  double number_ = 0;
};

// An input on its way to an op's compiled code. It leaves its number behind, to fit two registers.
class LeanArg {
 public:
  TAPEGRAD_INLINE explicit LeanArg(const std::derived_from<Handle> auto& x)
      : bits_(x.bits_), site_(x.site) {}
  Handle handle() const { return {bits_ ? bits_ | Handle::without_number : 0, 0}; }
  Index index() const { return static_cast<Index>(bits_); }
  Site site() const { return site_; }

 private:
  friend struct Cursor;
  std::uint64_t bits_;
  Site site_;
};
template <class>
using LeanArgFor = LeanArg;

// The leaves. A literal is a number written inside a derivative rule.
extern const Op number_op, literal_op, tensor_op, parameter_op;

// The settings of the last two: which of the tape's sources the leaf is.
struct Source {
  std::size_t position;
};

}  // namespace tapegrad
