// An op has other kernels for float32, for plans, and for vectors and single numbers. Differences
// are too coarse for float32, so each is compared with the plain float64 result instead.
#include <algorithm>

#include <tapegrad/core/backward/basic_ops.hpp>
#include <tapegrad/core/check/alone.hpp>
#include <tapegrad/core/plan/replay.hpp>
#include <tapegrad/core/sweep.hpp>

namespace tapegrad::detail {
namespace {

using Tensors = std::vector<Tensor>;

// The value and then the gradients. None if it cannot run so, as when a rule reads a value.
Tensors results_of(const Alone& node, const Tensors& point, Dtype dtype, bool compiled) try {
  const auto body = [&](std::span<const Var>, std::vector<Var>& out) {
    const std::vector<Var> x(point.begin(), point.end());
    out.assign(x.size(), node(x));
    sweep(out[0], broadcast_to(1, node.shape), std::span(x).first(x.size() - 1),
          std::span(out).subspan(1));
  };
  const Undo undo;
  Tensors results;
  if (compiled) {
    const auto stateless = [&](std::span<const Var> in, std::vector<Var>& out) {
      body(in, out);
      for (Sources::Read& read : current_tape().sources.reads) read.assigned = no_index;
    };
    Replay replay;
    replay.run(dtype, {}, stateless);
    for (std::size_t i = 0; i < replay.result_count(); ++i) results.push_back(replay.result(i));
    return results;
  }
  const Tape tape(dtype);
  std::vector<Var> out;
  body({}, out);
  for (const Var result : out) results.push_back(result.value());
  return results;
} catch (const Error&) {
  return {};
}

// What the results should be, and how far rounding to float32 could move them.
class Expected {
 public:
  explicit Expected(const Alone& node) : node_(node) {
    for (const Tensor& x : node.point()) point.push_back(x.to(f32).to(f64));
    for (const Tensor& x : node.inputs) floor_ = std::max(floor_, 1e-5 * largest_in(x));
    exact_ = results_of(node, point, f64, false);
    for (const double sign : {1, -1}) {
      Random random(0);
      Tensors shaken = point;
      for (Tensor& x : shaken) {
        for (double& each : x.mutable_values<double>())
          each *= 1 + sign * 0x1p-21 * draw_weight(random);
      }
      shaken_.push_back(results_of(node, shaken, f64, false));
    }
  }

  std::optional<CheckReport::Culprit> compare(const Tensors& given, Dtype dtype,
                                              const char* mode) const {
    for (std::size_t i = 0; i < std::min(given.size(), exact_.size()); ++i) {
      for (std::size_t j = 0; j < given[i].size(); ++j) {
        const double exact = exact_[i][j];
        double allowed = floor_ + 1e-3 * std::abs(exact);
        if (dtype == f64) allowed *= 1e-4;
        for (const Tensors& other : shaken_)
          allowed += other.empty() ? 0 : 16 * std::abs(other[i][j] - exact);
        if (!(allowed < 1e12) || std::abs(given[i][j] - exact) <= allowed)
          continue;  // or out of range
        const double gain = i == 0 ? point.back()[j] : 1;
        return {{node_.op.name,
                 {},
                 {i == 0 ? 0 : node_.positions[i - 1], j, i > 0, given[i][j] / gain, exact / gain},
                 mode}};
      }
    }
    return {};
  }

  Tensors point;

 private:
  const Alone& node_;
  Tensors exact_;
  std::vector<Tensors> shaken_;
  double floor_ = 1e-5;
};

// The same elementwise node on one of its positions, repeated to this shape.
Alone at_position(Alone node, std::size_t position, const Shape& shape) {
  for (Tensor& x : node.inputs) {
    std::size_t own = 0, rest = position, stride = 1;
    for (std::size_t slot = Shape::max_rank; slot-- > 0; rest /= node.shape.aligned(slot)) {
      own += rest % node.shape.aligned(slot) % x.shape().aligned(slot) * stride;
      stride *= x.shape().aligned(slot);
    }
    x = Tensor::full(shape, x[own]);
  }
  node.shape = shape;
  return node;
}

}  // namespace

std::optional<CheckReport::Culprit> compare_modes(const Alone& node) {
  const Expected expected(node);
  for (const auto& [dtype, compiled, mode] : {std::tuple(f32, false, "in float32"),
                                              {f64, true, "compiled"},
                                              {f32, true, "compiled in float32"}}) {
    if (auto found =
            expected.compare(results_of(node, expected.point, dtype, compiled), dtype, mode))
      return found;
  }
  const std::size_t size = node.op.kind == Kind::elementwise ? node.shape.size() : 0;
  for (std::size_t position = 0; position < size; position += size / 3 + 1) {
    const Alone number = at_position(node, position, {}), vector = at_position(node, position, {2});
    const Expected of_number(number);
    Tensors pairs;
    for (const Tensor& x : of_number.point) pairs.push_back(Tensor::full({2}, x.item()));
    for (const Dtype dtype : {f64, f32}) {
      Tensors firsts = results_of(vector, pairs, dtype, false);
      for (Tensor& result : firsts) result = Tensor(result[0]);
      if (auto found =
              of_number.compare(firsts, dtype, dtype == f64 ? "on vectors" : "on float32 vectors"))
        return found->fault.element = position, found;
    }
  }
  return {};
}

}  // namespace tapegrad::detail
