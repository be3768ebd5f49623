// The derivation that a textbook does by hand, read off the tape. See docs/explain.md.
#pragma once

#include <functional>
#include <iosfwd>

#include <tapegrad/optim/optimizer.hpp>

namespace tapegrad {

struct ExplainOptions {
  // The names to differentiate by. By default, the parameters that are not frozen; or, if there
  // are none, the named variables.
  std::vector<std::string> wrt{};
  bool columns = false;            // show every matrix transposed, so that x W reads W x
  bool values = false;             // show the numbers, and the gradient of every named value
  bool each_op = false;            // a line for every op, with nothing inlined
  bool backward = true;            // false stops after the forward pass
  Optimizer* optimizer = nullptr;  // takes one real step, which is shown
  Dtype dtype = f64;
};

struct Explanation {
  enum class Role { data, parameter, forward, backward, update };
  struct Maths {
    std::string text{}, latex{};
  };
  struct Line {
    Role role;
    Maths name;
    Maths formula{};                  // empty for data and parameters
    Maths meaning{};                  // for a shorthand such as d1, the gradient that it is
    Tensor value{};                   // of the formula as it is shown
    std::vector<std::size_t> uses{};  // the lines that the formula mentions
    bool is_answer = false;           // a gradient that was asked for
  };

  std::vector<Line> lines{};
  bool columns = false, values = false;

  // The first line with this name, such as "z" or "dL/dW1".
  const Line& operator[](std::string_view name) const;
};

// Records `f` on a tape of its own and differentiates its result, which is one number. Values are
// shown under the names given inside `f` with Var::named, and parameters under their own.
Explanation explain(const std::function<Var()>& f, const ExplainOptions& options = {});

std::string to_string(const Explanation& explanation);
std::string to_markdown(const Explanation& explanation);
std::string to_latex(const Explanation& explanation);  // needs amsmath
std::ostream& operator<<(std::ostream& out, const Explanation& explanation);

// A picture of `f` in Graphviz's DOT. The plan is that of tg::compile(f), with the step of the
// optimiser if there is one.
enum class Picture { forward, backward, plan };
std::string to_dot(const std::function<Var()>& f, Picture picture = Picture::backward,
                   ExplainOptions options = {});

}  // namespace tapegrad

template <>
struct fmt::formatter<tapegrad::Explanation>
    : tapegrad::detail::TextFormatter<tapegrad::Explanation> {};
