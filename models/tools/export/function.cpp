// Records a function, and writes each value of its plan's graph as a C loop. The plan's passes have
// merged duplicates, dropped what is not needed, and given each value its place in one local array.
#include <fmt/ranges.h>

#include <tapegrad/core/kernels/folds.hpp>
#include <tapegrad/core/loop/loop.hpp>
#include <tapegrad/core/plan/graph.hpp>
#include <tapegrad/models/tools/export/c_text.hpp>
#include <tapegrad/models/tools/export/export.hpp>
#include <tapegrad/models/tools/export/place.hpp>
#include <tapegrad/ops/convolution.hpp>
#include <tapegrad/ops/running.hpp>

namespace tapegrad::c {
namespace {

using plan::Id, plan::Operand, plan::Value;

constexpr std::size_t max_stack_bytes = std::size_t{4} << 20;

class Translator {
 public:
  Translator(std::string name, const Recording& tape, std::span<const Shape> arguments,
             std::span<const Var> results)
      : name_(std::move(name)), tape_(tape), arguments_(arguments), type_(type_name(tape.dtype)) {
    plan::import_tape(graph_, tape, results);
    plan::remove_dead_code(graph_);
    std::vector<Id>& steps = graph_.blocks.emplace_back().steps;
    for (Id id = 0; id < graph_.size(); ++id) {
      graph_[id].constant = needs_no_memory(id);
      if (!graph_[id].constant) steps.push_back(id);
    }
    plan::place(graph_);
    if (graph_.main_bytes <= max_stack_bytes) return;
    fail("export: {} needs {} bytes of stack, over the limit of {}; use fewer rows or units", name_,
         graph_.main_bytes, max_stack_bytes);
  }

  std::string definition() && {
    std::vector<std::string> parameters, shapes;
    const auto declare = [&](const char* qualifier, const std::string& name, const Shape& shape) {
      parameters.push_back(fmt::format("{}{} *{}", qualifier, type_, name));
      shapes.push_back(fmt::format("{} {}", name, shape));
      line("(void){};", name);
      return Place{name, shape};
    };
    if (graph_.main_bytes > 0)
      line("{} v[{}];\n(void)v;", type_, graph_.main_bytes / size_of(tape_.dtype));
    for (std::size_t i = 0; i < arguments_.size(); ++i)
      declare("const ", fmt::format("x{}", i), arguments_[i]);
    for (const Value& value : graph_.values) places_.push_back(translate(value));
    for (std::size_t i = 0; const Operand& result : graph_.results)
      copy(declare("", fmt::format("y{}", i++), result.shape), place_of(result));
    return constants_ +
           fmt::format(
               "\n/* Row-major arrays that do not overlap: {}.\n   Keeps {} bytes of arrays on the "
               "stack. Returns 0{}. */\n",
               fmt::join(shapes, ", "), graph_.main_bytes,
               checks_indices_ ? ", or -1 if an index is out of range" : "") +
           indented(fmt::format("static inline int {}({}) {{\n{}return 0;\n}}\n", name_,
                                fmt::join(parameters, ", "), body_));
  }

 private:
  static bool only_strides(const Op* op) {
    return op == &slice_op || op == &transpose_op || op == &swap_op || op == &broadcast_op ||
           op == &plan::copy_op;
  }
  // Leaves lie outside the local array. Other strides can read them where they are, unless a user
  // of that view sees it under another shape.
  bool needs_no_memory(Id id) const {
    const Value& value = graph_[id];
    if (value.inputs.empty()) return true;
    const auto is_reshaped = [&](const Operand& x) {
      return x.value == id && x.shape != value.shape;
    };
    const auto reshapes = [&](Id user) {
      return graph_[user].op == &reshape_op ||
             std::ranges::any_of(graph_[user].inputs, is_reshaped);
    };
    return only_strides(value.op) && graph_[value.inputs[0].value].constant &&
           std::ranges::none_of(graph_.after(id), reshapes) &&
           std::ranges::none_of(graph_.results, is_reshaped);
  }

  // The graph counts an operand's offset in padded rows.
  Place place_of(const Operand& operand) const {
    const Place& whole = places_[operand.value];
    if (whole.shape == operand.shape) return whole;
    const std::size_t stride = std::max<std::size_t>(row_stride(whole.shape, tape_.dtype), 1);
    return {whole.name, operand.shape, whole.is_number, Place::dense(operand.shape),
            whole.offset + operand.offset / stride * whole.shape.cols() + operand.offset % stride};
  }

  Place translate(const Value& value) {
    const Op& op = *value.op;
    const Shape& shape = value.shape;
    if (shape.size() == 0) return number(0, shape);
    if (op.kind == Kind::leaf) return leaf(value);
    std::vector<Place> in(value.inputs.size());
    for (std::size_t i = 0; i < in.size(); ++i) in[i] = place_of(value.inputs[i]);
    const auto range = value.settings.as<SliceRange>();
    const std::size_t slot = Shape::max_rank - shape.rank() + range.axis;
    if (&op == &slice_op) in[0] = in[0].part(shape, slot, range.start, range.step);
    if (&op == &transpose_op || value.is_transposed())
      std::swap(in[0].strides[2], in[0].strides[3]);
    if (&op == &swap_op) std::swap(in[0].strides[1], in[0].strides[2]);
    if (value.constant) return in[0].shape = shape, in[0];

    Place out{.name = "v", .shape = shape, .offset = value.offset / size_of(tape_.dtype)};
    line("/* {} {} */", c_identifier(op.name), shape);
    if (only_strides(&op)) {
      copy(out, in[0]);
    } else if (&op == &reshape_op) {
      in[0].strides = out.strides;
      copy(out, in[0]);
    } else if (op.kind == Kind::elementwise) {
      for_each(shape, [&](const Position& at) { formula(value, out[at], in, at); });
    } else if (op.kind == Kind::matmul) {
      multiply(out, in[0], in[1]);
    } else if (op.kind == Kind::reduction) {
      reduce(value, out, in);
    } else if (op.kind == Kind::index) {
      index(&op == &scatter_op, out, in[0], in[1], slot);
    } else if (&op == &loop::loop_op) {
      repeat(value.settings.as<loop::Loop>(), out, in);
    } else if (&op == &cumsum_op) {
      for_each(shape.with(range.axis, 1), [&](Position at) {
        const std::size_t length = shape[range.axis];
        at[slot] =
            value.settings.as<Running>().is_reversed ? fmt::format("({} - k)", length - 1) : "k";
        line("double total = 0;\n{}{} = ({})(total += (double){});", counting("k", length), out[at],
             type_, in[0][at]);
      });
    } else if (&op == &unfold_op || &op == &fold_op) {
      move_patches(&op == &fold_op, value.settings.as<Patches>(), out, in[0]);
    } else if (&op == &embed_op) {
      copy(out, number(0, shape));
      copy(out.part(in[0].shape, slot, range.start, range.step), in[0]);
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

  Place leaf(const Value& value) {
    if (tape_.nodes[value.node].is_small()) return number(tape_.nodes[value.node].number, {});
    if (!value.home && value.source() < arguments_.size())
      return {fmt::format("x{}", value.source()), value.shape};
    const Tensor values = value.home ? value.home->value() : tape_.sources.tensors[value.source()];
    if (values.size() == 1) return number(values[0], value.shape);
    const std::string name = fmt::format("{}_c{}", name_, value.node);
    constants_ += array(name, values.to(tape_.dtype));
    line("(void){};", name);
    return {name, value.shape};
  }

  Place number(double value, const Shape& shape) const {
    return {c_constant(value, tape_.dtype == f32), shape, true};
  }

  template <class... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    body_ += fmt::format(format, std::forward<Args>(args)...) + '\n';
  }

  // A block that runs for each position of `shape`. Axes that `at` names are being run through.
  void for_each(const Shape& shape, FunctionRef<void(const Position&)> body, Position at = {}) {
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
    for_each(to.shape, [&](const Position& at) { line("{} = {};", to[at], from[at]); });
    return to;
  }

  void formula(const Value& value, const std::string& result, std::span<const Place> in,
               const Position& at) {
    const bool reduces = value.op->kind == Kind::reduction;
    Code::Writer writer(tape_.dtype == f32 && !reduces);
    std::vector<Code> operands;
    if (reduces) operands.push_back(writer.input(result));
    for (const Place& each : in)
      operands.push_back(writer.input((reduces ? "(double)" : "") + each[at]));
    const std::string last = value.op->kernels.code(operands, value.settings).name();
    const std::string text = fmt::format("{}{} = {};\n", writer.statements, result, last);
    body_ += text;
    for (int i = 0; i < writer.count; ++i) {  // a formula may ignore an input, or a step of its own
      const auto has = [&](char next) { return text.find(fmt::format("t{}{}", i, next)); };
      const bool used = has(' ') != text.rfind(fmt::format("t{} ", i)) ||
                        std::min({has(';'), has(','), has(')')}) != std::string::npos;
      if (!used) line("(void)t{};", i);
    }
  }

  // Long sums are taken in doubles, which keeps them as accurate as the library's.
  void multiply(const Place& out, const Place& a, const Place& b) {
    const std::size_t depth = b.shape.aligned(2);
    const auto term = [&](const Position& at) {
      return fmt::format("{} * {}", a[{at[0], at[1], at[2], "k"}], b[{at[0], at[1], "k", at[3]}]);
    };
    if (depth > longest_plain_sum) {
      return for_each(out.shape, [&](const Position& at) {
        line("double total = 0;\n{}total += (double)({});", counting("k", depth), term(at));
        line("{} = ({})total;", out[at], type_);
      });
    }
    copy(out, number(0, out.shape));
    if (depth == 0) return;
    body_ += counting("k", depth);
    for_each(out.shape, [&](const Position& at) { line("{} += {};", out[at], term(at)); });
  }

  void reduce(const Value& value, const Place& out, std::span<const Place> in) {
    for_each(out.shape, [&](const Position& kept) {
      line("double total = (double){};", c_constant(value.op->kernels.neutral, false));
      for_each(in[0].shape, [&](const Position& at) { formula(value, "total", in, at); }, kept);
      line("{} = ({})total;", out[kept], type_);
    });
  }

  void index(bool scatters, const Place& out, const Place& x, const Place& indices,
             std::size_t slot) {
    checks_indices_ = true;
    if (scatters) copy(out, number(0, out.shape));
    for_each(indices.shape, [&](const Position& at) {
      Position chosen = at;
      chosen[slot] = "(long)k";
      line("const double k = (double){};", indices[at]);
      line("if (!(k >= 0 && k < {}) || k > floor(k)) return -1;",
           (scatters ? out : x).shape.aligned(slot));
      scatters ? line("{} += {};", out[chosen], x[at]) : line("{} = {};", out[at], x[chosen]);
    });
  }

  void move_patches(bool folds, const Patches& patch, const Place& out, const Place& x) {
    const Place &image = folds ? out : x, &columns = folds ? x : out;
    if (folds) copy(out, number(0, out.shape));
    for_each(columns.shape, [&](const Position& at) {
      const auto along = [&](char part) {
        return fmt::format("({} {} {} + {} {} {} * {})", at[2].empty() ? "0" : at[2], part,
                           patch.width, at[3].empty() ? "0" : at[3], part,
                           patch.across(image.shape), patch.stride);
      };
      const std::string pixel = image[{at[0], at[1], along('/'), along('%')}];
      folds ? line("{} += {};", pixel, x[at]) : line("{} = {};", out[at], pixel);
    });
  }

  // A loop's body is a function of its own, which is given dense arrays.
  void repeat(const loop::Loop& repeated, const Place& out, std::span<const Place> in) {
    const loop::Body& body = *repeated.body;
    const std::string name = fmt::format("{}_step{}", name_, places_.size());
    const std::ptrdiff_t states = std::ssize(body.form.inputs.states),
                         items = states + std::ssize(body.form.inputs.items),
                         stacks = states + std::ssize(body.form.results.items),
                         sums = stacks + std::ssize(body.form.results.rest);
    const auto step = [&](std::span<const Var> x) {
      const auto at = x.begin();
      return body.record_step({{at, at + states}, {at + states, at + items}, {at + items, x.end()}})
          .joined();
    };
    const std::string text = c::definition(name, step, body.form.inputs.joined(), tape_.dtype);
    checks_indices_ = checks_indices_ || text.contains("return -1");
    constants_ += text;

    std::vector<loop::Loop::Result> layout;
    repeated.lay_out(layout);
    const auto result = [&](std::ptrdiff_t r, bool of_step = false) {
      const auto& [whole, shape, offset] = layout.begin()[r];
      return Place{.name = of_step ? fmt::format("(v + t * {})", shape.size()) : "v",
                   .shape = shape,
                   .offset = out.offset + offset};
    };
    std::vector<std::string> pointers;
    const auto local = [&](const Shape& shape) {
      const std::string array = fmt::format("a{}", pointers.size());
      line("{} {}[{}];", type_, array, std::max<std::size_t>(shape.size(), 1));
      return Place{array, shape};
    };
    const auto pass = [&](const Place& x) {
      pointers.push_back(fmt::format("{} + {}", x.name, x.offset));
    };
    line("{{");
    for (std::ptrdiff_t k = 0; const Place& x : in) {
      const bool is_dense = !x.is_number && x.strides == Place::dense(x.shape);
      pass(k < states ? copy(result(k), x) : is_dense ? x : copy(local(x.shape), x));
      if (k >= states && k < items)
        pointers.back() += fmt::format(" + t * {}", x.shape.size() / repeated.steps);
      ++k;
    }
    std::vector<Place> fresh;
    for (std::ptrdiff_t r = 0; r < sums; ++r) {
      pass(
          fresh.emplace_back(r >= states && r < stacks ? result(r, true) : local(result(r).shape)));
      if (r >= stacks) copy(result(r), number(0, result(r).shape));
    }
    body_ += counting("s", repeated.steps);
    line("{{\nconst long t = {}s;\n(void)t;",
         repeated.is_reversed ? fmt::format("{} - ", repeated.steps - 1) : "");
    line("if ({}({}) != 0) return -1;", name, fmt::join(pointers, ", "));
    for (std::ptrdiff_t r = 0; const Place& y : fresh) {
      if (r < states && repeated.keeps_history) copy(result(sums + r, true), result(r));
      if (r < states) copy(result(r), y);
      if (r >= stacks)
        for_each(y.shape, [&](const Position& at) { line("{} += {};", result(r)[at], y[at]); });
      ++r;
    }
    line("}}\n}}");
  }

  std::string name_;
  const Recording& tape_;
  std::span<const Shape> arguments_;
  const char* type_;
  plan::Graph graph_{.is_dense = true};
  std::vector<Place> places_;  // of each value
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
  tape.spares_memory = true;
  std::vector<Var> arguments(inputs.size());
  tape.sources.tensors.resize(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i)
    arguments[i] = tape.append_leaf(tensor_op, {i}, {.shape = inputs[i]}, dtype);
  std::vector<Var> results = function(arguments);
  for (Var& result : results) result = tape.at(tape.index_of(result));
  for (const Sources::Read& read : tape.sources.reads) {
    if (read.assigned == no_index) continue;
    fail(
        "export: {} changes a parameter or draws random numbers, and exported code keeps no "
        "state; pass such values in, and return the new ones",
        name);
  }
  return Translator(name, tape, inputs, results).definition();
}

}  // namespace tapegrad::c
