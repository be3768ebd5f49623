#pragma once

#include <string_view>

#include <tapegrad/core/tensor/tensor.hpp>

namespace tapegrad {

struct Op;

// What an op needs to know besides its inputs. Most ops need nothing.
struct Attributes {
  std::uint32_t axis = 0;
  std::uint32_t start = 0;
  std::uint32_t step = 0;
  std::uint32_t transposed = 0;
  double scale = 0;

  friend bool operator==(const Attributes&, const Attributes&) = default;
};

// A handle to one node: the serial number of its tape and its position there. It owns nothing,
// and every use checks that the tape is still the current one.
class Var {
 public:
  Var() = default;  // zero, like double{}; it joins a tape when it is used
  Var(double constant);
  Var(const Tensor& constant);
  constexpr Var(std::uint32_t serial, std::uint32_t index)
      : handle_(std::uint64_t{serial} << 32 | index) {}

  Shape shape() const;
  std::size_t size() const { return shape().size(); }
  Tensor value() const;
  double item() const;
  explicit operator double() const { return item(); }

  // The name under which explain() and graphs show this value.
  Var named(std::string_view name) const;

  // How the value was made.
  const Op& op() const;
  std::size_t input_count() const;
  Var input(std::size_t position) const;
  Attributes attributes() const;

  std::uint32_t serial() const { return static_cast<std::uint32_t>(handle_ >> 32); }
  std::uint32_t index() const { return static_cast<std::uint32_t>(handle_); }
  bool is_recorded() const { return handle_ != 0; }

 private:
  std::uint64_t handle_ = 0;
};

// The parameter type of ops: anything that converts to a Var, and the line of the call.
struct Arg : Var {
  template <std::convertible_to<Var> T>
  Arg(const T& value, Site caller = Site::current()) : Var(as_var(value)), site(caller) {}

  Site site;

 private:
  template <class T>
  static Var as_var(const T& value) {
    if constexpr (std::is_arithmetic_v<T>) {
      return static_cast<double>(value);
    } else {
      return value;
    }
  }
};

// The result of a comparison: ones and zeros on the tape.
class Mask {
 public:
  explicit Mask(Var ones_and_zeros) : flags_(ones_and_zeros) {}
  operator Var() const { return flags_; }
  operator bool() const { return flags_.item() != 0; }
  Shape shape() const { return flags_.shape(); }
  Tensor value() const { return flags_.value(); }

 private:
  Var flags_;
};

// A leaf of the current tape.
inline Var variable(double value) { return value; }
inline Var variable(const Tensor& value) { return value; }

std::string to_string(Var x);
std::ostream& operator<<(std::ostream& out, Var x);

}  // namespace tapegrad

template <>
struct fmt::formatter<tapegrad::Var> : tapegrad::detail::TextFormatter<tapegrad::Var> {};
