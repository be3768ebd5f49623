#pragma once

#include <initializer_list>
#include <string>

#include <tapegrad/core/kernels/maths_list.hpp>

namespace tapegrad {

// A number type that computes nothing: arithmetic on it writes C statements. Running an op's
// `value` on it is how the op gets into an exported header.
class Code : public on_numbers::Number {
 public:
  // Collects the statements that this thread's Code arithmetic writes while it lives.
  struct Writer {
    explicit Writer(bool single_precision);
    Writer(const Writer&) = delete;
    ~Writer();
    // A value that the surrounding C code provides.
    Code input(const std::string& expression);

    bool single;
    std::string statements;  // one to a line
    int count = 0;
  };

  static constexpr double smallest_normal = 0;

  Code(double constant = 0);
  std::string name() const { return std::string("t").append(std::to_string(number_)); }

  struct Mask {
    int number;
    friend Mask operator&(Mask a, Mask b) { return logic("{} && {}", a, b); }
    friend Mask operator|(Mask a, Mask b) { return logic("{} || {}", a, b); }
    friend Mask operator&&(Mask a, Mask b) { return a & b; }
    friend Mask operator||(Mask a, Mask b) { return a | b; }
    friend Mask operator!(Mask a) { return logic("!{}", a, a); }

   private:
    static Mask logic(const char* form, Mask a, Mask b) { return test(form, Code(a), Code(b)); }
  };

  friend Code operator+(Code a, Code b) { return write("{} + {}", {a, b}); }
  friend Code operator-(Code a, Code b) { return write("{} - {}", {a, b}); }
  friend Code operator*(Code a, Code b) { return write("{} * {}", {a, b}); }
  friend Code operator/(Code a, Code b) { return write("{} / {}", {a, b}); }
  friend Code operator-(Code a) { return write("-{}", {a}); }
  friend Code& operator+=(Code& a, Code b) { return a = a + b; }
  friend Code& operator-=(Code& a, Code b) { return a = a - b; }
  friend Code& operator*=(Code& a, Code b) { return a = a * b; }
  friend Code& operator/=(Code& a, Code b) { return a = a / b; }

  friend Mask operator<(Code a, Code b) { return test("{} < {}", a, b); }
  friend Mask operator<=(Code a, Code b) { return test("{} <= {}", a, b); }
  friend Mask operator>(Code a, Code b) { return b < a; }
  friend Mask operator>=(Code a, Code b) { return b <= a; }
  friend Mask operator==(Code a, Code b) { return test("{} == {}", a, b); }
  friend Mask operator!=(Code a, Code b) { return !(a == b); }
  friend Mask isnan(Code x) { return test("isnan({})", x, x); }
  friend Code where(Mask mask, Code a, Code b) { return choose(mask, a, b); }

  friend Code max(Code a, Code b) { return where(a < b || isnan(b), b, a); }
  friend Code min(Code a, Code b) { return where(b < a || isnan(b), b, a); }
  friend Code abs(Code x) { return write("fabs{f}({})", {x}); }
  friend Code lgamma(Code x) { return write("lgamma{f}({})", {x}); }
  friend Code sqrt(Code x) { return write("sqrt{f}({})", {x}); }
  friend Code fma(Code a, Code b, Code c) { return write("fma{f}({}, {}, {})", {a, b, c}); }
#define TAPEGRAD_FUNCTION(name) \
  friend Code name(Code x) { return write(#name "{f}({})", {x}); }
  TAPEGRAD_UNARY_MATHS(TAPEGRAD_FUNCTION)
#undef TAPEGRAD_FUNCTION
#define TAPEGRAD_FUNCTION(name) \
  friend Code name(Code a, Code b) { return write(#name "{f}({}, {})", {a, b}); }
  TAPEGRAD_BINARY_MATHS(TAPEGRAD_FUNCTION)
#undef TAPEGRAD_FUNCTION

 private:
  explicit Code(Mask mask) : number_(mask.number) {}
  // In `form`, {} stands for the next operand and {f} for the suffix of float functions.
  static Code write(const char* form, std::initializer_list<Code> operands);
  static Mask test(const char* form, Code a, Code b) { return {write(form, {a, b}).number_}; }
  static Code choose(Mask mask, Code a, Code b) {
    return write("{} ? {} : {}", {Code(mask), a, b});
  }

  int number_;
};

// A C99 expression with exactly this value.
std::string c_constant(double value, bool single_precision);

}  // namespace tapegrad
