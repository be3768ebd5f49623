// Records a function, and writes each node that its results need as a C loop. Ops that only move
// elements change the strides by which later loops read, and cost nothing.
#include <fmt/ranges.h>

#include <tapegrad/models/tools/export/c_text.hpp>
#include <tapegrad/models/tools/export/export.hpp>
#include <tapegrad/ops/shape.hpp>

namespace tapegrad::c {
namespace {

constexpr Op argument_op{"argument", Kind::leaf, nullptr, {}};
constexpr std::size_t max_stack_bytes = std::size_t{4} << 20;

// The C expression for the position along each axis, aligned to rank four. Empty means 0.
using Position = std::array<std::string, Shape::max_rank>;

// Where a value lies: in an array, or in no memory at all if it is one number throughout.
struct Place {
  std::string name;
  Shape shape;
  bool is_number = false;
  std::array<std::size_t, Shape::max_rank> strides = dense(shape);
  std::size_t offset = 0;
  std::shared_ptr<std::size_t> local{};  // the size of its local array, which is in use while held

  static std::array<std::size_t, Shape::max_rank> dense(const Shape& shape) {
    auto strides = View{nullptr, shape, static_cast<std::uint32_t>(shape.cols())}.strides();
    for (std::size_t slot = 0; slot < strides.size(); ++slot)
      strides[slot] *= shape.aligned(slot) != 1;
    return strides;
  }

  std::string operator[](const Position& at) const {
    if (is_number) return name;
    std::vector<std::string> terms;
    for (std::size_t slot = 0; slot < at.size(); ++slot) {
      if (at[slot].empty() || strides[slot] == 0) continue;
      terms.push_back(strides[slot] == 1 ? at[slot]
                                         : fmt::format("{} * {}", strides[slot], at[slot]));
    }
    if (offset > 0 || terms.empty()) terms.push_back(std::to_string(offset));
    return fmt::format("{}[{}]", name, fmt::join(terms, " + "));
  }

  // Every step-th position along one axis, from `start`.
  Place part(const Shape& sizes, std::size_t slot, std::size_t start, std::size_t step) const {
    Place result = *this;
    result.shape = sizes;
    result.offset += start * strides[slot];
    result.strides[slot] *= sizes.aligned(slot) == 1 ? 0 : step;
    return result;
  }
};

// How each reduction starts, and takes in the next element, a (and b, of a second input).
struct Fold {
  std::string_view op, start, step;
};
constexpr Fold folds[] = {{"sum", "0", "total += a;"},
                          {"prod", "1", "total *= a;"},
                          {"max", "-HUGE_VAL", "if (a > total || isnan(a)) total = a;"},
                          {"min", "HUGE_VAL", "if (a < total || isnan(a)) total = a;"},
                          {"mse", "0", "total += (a - b) * (a - b);"},
                          {"half_sse", "0", "total += (a - b) * (a - b);"}};

// The result of stop_gradient, or of a composed op, is its first input.
bool passes_through(const Op& op) { return op.kernels.is_view && !op.kernels.prepare; }

class Translator {
 public:
  Translator(std::string name, const Recording& tape)
      : name_(std::move(name)), tape_(tape), type_(type_name(tape.dtype)) {}

  std::string definition(std::span<const Var> arguments, std::span<const Var> results) && {
    const std::vector<std::size_t> last_use = last_uses(results);
    for (std::uint32_t i = 0; i < tape_.nodes.size(); ++i) {
      const Var y = tape_.at(i);
      places_.push_back(last_use[i] > 0 ? translate(y) : number(0, y.shape()));
      for (const std::uint32_t input : tape_.nodes[i].inputs()) {
        if (last_use[input] == i) places_[input].local.reset();
      }
    }
    std::vector<std::string> parameters, shapes;
    const auto declare = [&](const char* qualifier, const std::string& name, Var x, bool used) {
      parameters.push_back(fmt::format("{}{} *{}", qualifier, type_, name));
      shapes.push_back(fmt::format("{} {}", name, x.shape()));
      if (!used) line("(void){};", name);
    };
    for (std::size_t i = 0; i < arguments.size(); ++i)
      declare("const ", fmt::format("x{}", i), arguments[i], last_use[arguments[i].index()] > 0);
    for (std::size_t i = 0; i < results.size(); ++i) {
      const Place result{fmt::format("y{}", i), results[i].shape()};
      declare("", result.name, results[i], result.shape.size() > 0);
      copy(result, places_[results[i].index()]);
    }

    std::string locals;
    std::size_t bytes = 0;
    for (std::size_t i = 0; i < locals_.size(); ++i) {
      locals += fmt::format("{} v{}[{}];\n", type_, i, *locals_[i]);
      bytes += *locals_[i] * size_of(tape_.dtype);
    }
    if (bytes > max_stack_bytes) {
      fail("export: {} needs {} bytes of stack, over the limit of {}; use fewer rows or units",
           name_, bytes, max_stack_bytes);
    }
    return constants_ +
           fmt::format(
               "\n/* Row-major arrays that do not overlap: {}.\n   Keeps {} bytes of arrays on the "
               "stack. Returns 0{}. */\n",
               fmt::join(shapes, ", "), bytes,
               checks_indices_ ? ", or -1 if an index is out of range" : "") +
           indented(fmt::format("static inline int {}({}) {{\n{}{}return 0;\n}}\n", name_,
                                fmt::join(parameters, ", "), locals, body_));
  }

 private:
  // For each node, the last that reads its elements; 0 if none does.
  std::vector<std::size_t> last_uses(std::span<const Var> results) const {
    std::vector<std::size_t> last(tape_.nodes.size());
    const auto use = [&](std::uint32_t node, std::size_t user) {
      if (tape_.nodes[node].shape().size() > 0) last[node] = std::max(last[node], user);
    };
    for (const Var result : results) use(result.index(), last.size());
    for (std::size_t i = last.size(); i-- > 0;) {
      if (last[i] == 0) continue;
      const auto inputs = tape_.nodes[i].inputs();
      for (const auto input : passes_through(*tape_.nodes[i].op) ? inputs.first(1) : inputs)
        use(input, i);
    }
    return last;
  }

  Place translate(Var y) {
    const Op& op = y.op();
    if (op.kind == Kind::leaf) return leaf(y);
    std::vector<Place> in(y.input_count());
    for (std::size_t i = 0; i < in.size(); ++i) in[i] = places_[y.input(i).index()];
    if (passes_through(op)) return in[0];
    const Shape shape = y.shape();
    const Attributes attributes = y.attributes();
    const std::size_t slot = Shape::max_rank - shape.rank() + attributes.axis;

    if (&op == &slice_op) return in[0].part(shape, slot, attributes.start, attributes.step);
    if (&op == &transpose_op) std::swap(in[0].strides[2], in[0].strides[3]);
    if (&op == &reshape_op) {
      if (!in[0].is_number && in[0].strides != Place::dense(in[0].shape))
        in[0] = copy(local(in[0].shape), in[0]);
      in[0].strides = Place::dense(shape);
    }
    if (&op == &transpose_op || &op == &reshape_op || &op == &broadcast_op) {
      in[0].shape = shape;
      return in[0];
    }

    Place out = local(shape);
    line("/* {} {} */", c_identifier(op.name), shape);
    const Fold* fold = std::ranges::find(folds, op.name, &Fold::op);
    if (op.kind == Kind::elementwise) {
      loop(shape, [&](const Position& at) { formula(op, out[at], in, at); });
    } else if (op.kind == Kind::matmul) {
      multiply(out, in[0], in[1]);
    } else if (op.kind == Kind::reduction && fold != std::end(folds)) {
      reduce(*fold, out, in, attributes.scale);
    } else if (&op == &gather_op || &op == &scatter_op) {
      index(&op == &scatter_op, out, in[0], in[1], slot);
    } else if (&op == &embed_op) {
      copy(out, number(0, shape));
      copy(out.part(in[0].shape, slot, attributes.start, attributes.step), in[0]);
    } else if (&op == &concat_op) {
      for (std::size_t start = 0; const Place& each : in) {
        copy(out.part(each.shape, slot, start, 1), each);
        start += each.shape.aligned(slot);
      }
    } else {
      fail(
          "export: the op '{}' is opaque: its kernel cannot be written as C. Define it with "
          "tg::elementwise or tg::composed, or from other ops",
          op.name);
    }
    return out;
  }

  Place leaf(Var y) {
    const std::uint32_t source = y.attributes().start;
    if (&y.op() == &argument_op) return {fmt::format("x{}", source), y.shape()};
    if (tape_.nodes[y.index()].is_small()) return number(tape_.nodes[y.index()].number, {});
    const ParameterState* parameter =
        &y.op() == &parameter_op ? tape_.sources.reads[source].parameter.get() : nullptr;
    const Tensor values =
        parameter ? to_tensor(parameter->view, parameter->dtype) : tape_.sources.tensors[source];
    if (values.size() == 1) return number(values[0], y.shape());
    const std::string name = fmt::format("{}_c{}", name_, y.index());
    constants_ += array(name, values.to(tape_.dtype));
    return {name, y.shape()};
  }

  Place number(double value, const Shape& shape) const {
    return {c_constant(value, tape_.dtype == f32), shape, true};
  }

  // Takes the free local array that is nearest in size, or else a new one.
  Place local(const Shape& shape) {
    const auto misfit = [&](const std::shared_ptr<std::size_t>& size) {
      return std::pair(size.use_count(),
                       std::max(*size, shape.size()) - std::min(*size, shape.size()));
    };
    auto best = std::ranges::min_element(locals_, {}, misfit);
    if (best == locals_.end() || best->use_count() > 1)
      best = locals_.insert(locals_.end(), std::make_shared<std::size_t>());
    **best = std::max(**best, shape.size());
    return {.name = fmt::format("v{}", best - locals_.begin()), .shape = shape, .local = *best};
  }

  template <class... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    body_ += fmt::format(format, std::forward<Args>(args)...) + '\n';
  }

  // A block that runs for each position of `shape`. Axes that `at` names are being run through.
  void loop(const Shape& shape, FunctionRef<void(const Position&)> body, Position at = {}) {
    if (shape.size() == 0) return;
    for (std::size_t slot = 0; slot < at.size(); ++slot) {
      if (shape.aligned(slot) == 1 || !at[slot].empty()) continue;
      at[slot] = "ghij"[slot];
      body_ += counting(at[slot], shape.aligned(slot));
    }
    line("{{");
    body(at);
    line("}}");
  }
  static std::string counting(const std::string& counter, std::size_t count) {
    return fmt::format("for (long {0} = 0; {0} < {1}; ++{0}) ", counter, count);
  }

  Place copy(Place to, const Place& from) {
    loop(to.shape, [&](const Position& at) { line("{} = {};", to[at], from[at]); });
    return to;
  }

  void formula(const Op& op, const std::string& result, std::span<const Place> in,
               const Position& at) {
    Code::Writer writer(tape_.dtype == f32);
    std::vector<Code> operands;
    for (const Place& each : in) operands.push_back(writer.input(each[at]));
    const std::string value = op.kernels.code(operands).name();
    const std::string text = fmt::format("{}{} = {};\n", writer.statements, result, value);
    body_ += text;
    for (int i = 0; i < writer.count; ++i) {  // a formula may ignore an input, or a step of its own
      const auto has = [&](char next) { return text.find(fmt::format("t{}{}", i, next)); };
      const bool used = has(' ') != text.rfind(fmt::format("t{} ", i)) ||
                        std::min({has(';'), has(','), has(')')}) != std::string::npos;
      if (!used) line("(void)t{};", i);
    }
  }

  void multiply(const Place& out, const Place& a, const Place& b) {
    copy(out, number(0, out.shape));
    if (a.shape.cols() == 0) return;
    body_ += counting("k", a.shape.cols());
    loop(out.shape, [&](const Position& at) {
      line("{} += {} * {};", out[at], a[{at[0], at[1], at[2], "k"}], b[{at[0], at[1], "k", at[3]}]);
    });
  }

  // Totals are doubles, which keeps a long float sum as accurate as the library's pairwise one.
  void reduce(const Fold& fold, const Place& out, std::span<const Place> in, double scale) {
    loop(out.shape, [&](const Position& kept) {
      line("double total = {};", fold.start);
      const auto step = [&](const Position& at) {
        for (std::size_t i = 0; i < in.size(); ++i)
          line("const double {} = (double){};", "ab"[i], in[i][at]);
        line("{}", fold.step);
      };
      loop(in[0].shape, step, kept);
      if (in.size() == 2) line("total *= (double){};", c_constant(scale, false));
      line("{} = ({})total;", out[kept], type_);
    });
  }

  void index(bool scatters, const Place& out, const Place& x, const Place& indices,
             std::size_t slot) {
    checks_indices_ = true;
    if (scatters) copy(out, number(0, out.shape));
    loop(indices.shape, [&](const Position& at) {
      Position chosen = at;
      chosen[slot] = "(long)k";
      line("const double k = (double){};", indices[at]);
      line("if (!(k >= 0 && k < {}) || k > floor(k)) return -1;",
           (scatters ? out : x).shape.aligned(slot));
      scatters ? line("{} += {};", out[chosen], x[at]) : line("{} = {};", out[at], x[chosen]);
    });
  }

  std::string name_;
  const Recording& tape_;
  const char* type_;
  std::vector<Place> places_;  // of each node
  std::vector<std::shared_ptr<std::size_t>> locals_;
  std::string constants_, body_;
  bool checks_indices_ = false;
};

}  // namespace

std::string definition(const std::string& name, Function function, std::span<const Shape> inputs,
                       Dtype dtype) {
  // With no values to read, the function cannot take a branch that other inputs would not.
  const Tape scope(dtype, Tape::ShapesOnly{});
  const Module::Evaluating evaluating;
  Recording& tape = current_tape();
  std::vector<Var> arguments(inputs.size());
  for (std::uint32_t i = 0; i < inputs.size(); ++i)
    arguments[i] = record_leaf(argument_op, inputs[i], {.start = i}, [](const View&) {});
  std::vector<Var> results = function(arguments);
  for (Var& result : results) result = tape.at(tape.index_of(result));
  for (const Sources::Read& read : tape.sources.reads) {
    if (read.assigned == Sources::none) continue;
    fail(
        "export: {} changes a parameter or draws random numbers, and exported code keeps no "
        "state; pass such values in, and return the new ones",
        name);
  }
  return Translator(name, tape).definition(arguments, results);
}

}  // namespace tapegrad::c
