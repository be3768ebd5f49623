// Start here, and go on to op.hpp, tape.hpp and tape.cpp, sweep.cpp and sweep.hpp, and
// parameter.hpp.
//
// A Var looks like a number, or an array of numbers (a Tensor), but it remembers how it was made.
// Each operation on Vars adds a node to a list, the tape. After  y = x * sin(x)  the tape is
//
//   position   op         inputs   value
//   0          number     none     3
//   1          sin        0        0.141
//   2          multiply   0, 1     0.423
//
// and y says "position 2 of that tape". Nodes never change, so Vars may be copied freely.
#pragma once

#include <tapegrad/core/recording/short_way.hpp>

namespace tapegrad {

// Words that begin with TAPEGRAD_ affect only speed. What is included above is storage, and can
// wait.

// Its base, Handle, holds the position and says which tape. Every use checks that the tape is
// alive.
class Var : public Handle {
 public:
  Var() = default;  // on no tape: zero, like double{}
  Var(const Handle& node) : Handle(node) {}
  // These two add a leaf to the tape: a node with no inputs.
  TAPEGRAD_INLINE Var(double number) : Handle(record_number(number)) {}
  Var(const Tensor& numbers) : Handle(current_tape().append_tensor(numbers)) {}

  Shape shape() const { return is_recorded() ? node().shape() : Shape{}; }
  std::size_t size() const { return shape().size(); }
  Tensor value() const { return is_recorded() ? tape_of(*this).value_of(index()) : Tensor(); }
  double item() const { return is_recorded() ? tape_of(*this).number_of(index()) : 0; }
  explicit operator double() const { return item(); }

  // One position along the first axis: an op like any other, defined in ops/shape.cpp.
  Var operator[](std::int64_t index) const;

  // How the value was made: by which op, from which inputs, and with what settings of the op's own.
  const Op& op() const { return *node().op; }
  std::size_t input_count() const { return node().inputs().size(); }
  Var input(std::size_t k) const {
    const Recording& tape = tape_of(*this);
    const std::span<const Index> inputs = tape.nodes[index()].inputs();
    if (k >= inputs.size()) fail("this Var has no such input");
    return tape.at(inputs[k]);
  }
  Settings settings() const { return node().settings(); }

  // Gives the value a name in printed formulas and graphs.
  Var named(std::string_view name) const {
    return is_recorded() ? Var(Observer::announce(*this, name)) : *this;
  }

 private:
  const Node& node() const { return tape_of(*this).nodes[index()]; }
};

// A new leaf, to differentiate by. Keep the Var: converting the value again makes another leaf.
inline Var variable(double value) { return value; }
inline Var variable(const Tensor& value) { return value; }

// What ops take: a Var, made from anything that converts to one, and the line of the user's call,
// which error messages name. Read it as Var.
struct Arg : Var {
  template <std::convertible_to<Var> T>
  TAPEGRAD_INLINE Arg(const T& value, Site caller = Site::current())
      : Var(std::conditional_t<std::is_arithmetic_v<T>, double, Var>(value)), site(caller) {}

  Site site;
};

// The result of a comparison: a Var of ones and zeros. A single one can be the condition of an
// `if`.
class Mask {
 public:
  explicit Mask(Var ones_and_zeros, Site site = {}) : flags_(ones_and_zeros), site_(site) {}
  operator Var() const { return flags_; }
  operator bool() const {
    return flags_.is_recorded() && tape_of(flags_).number_of(flags_.index(), site_) != 0;
  }
  Arg flags() const { return {flags_, site_}; }
  Shape shape() const { return flags_.shape(); }
  Tensor value() const { return flags_.value(); }

 private:
  Var flags_;
  Site site_;
};

std::string to_string(Var x);
std::ostream& operator<<(std::ostream& out, Var x);

}  // namespace tapegrad

template <>
struct fmt::formatter<tapegrad::Var> : tapegrad::detail::TextFormatter<tapegrad::Var> {};
