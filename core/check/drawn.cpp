// Inputs for an op that was given none.
#include <algorithm>

#include <tapegrad/core/check/probe.hpp>

namespace tapegrad::detail {
namespace {

// Every shape for all inputs alike, with lengths around each vector width; then, for each input,
// those that broadcast against the others; then the factors of a product.
std::vector<std::vector<Shape>> shapes_to_try(std::size_t inputs) {
  std::vector<std::vector<Shape>> all;
  for (const std::size_t length : {3, 1, 4, 5, 7, 8, 9, 15, 16, 17, 33})
    all.emplace_back(inputs, Shape{length});
  for (const Shape& shape : {Shape{}, {3, 1}, {3, 3}, {2, 9}, {2, 3, 4}})
    all.emplace_back(inputs, shape);
  for (std::size_t i = 0; inputs > 1 && i < inputs; ++i) {
    for (const Shape& shape : {Shape{}, {5}, {3, 1}, {2, 1, 5}, {5, 2}})
      all.emplace_back(inputs, Shape{3, 5})[i] = shape;
  }
  return all;
}

// Whether f takes these inputs and gives finite numbers. An opaque kernel may trust its shapes, so
// it is run only on those of its own result.
bool accepts(const VarsFunction& f, const std::vector<Tensor>& point) {
  const auto run = [&](const Tape&) {
    const Undo undo;
    return f({point.begin(), point.end()});
  };
  try {
    const Tape dry(f64, Tape::ShapesOnly{});
    run(dry);
    const Nodes& nodes = current_tape().nodes;
    for (const Node& node : std::span(nodes.data(), nodes.size())) {
      const auto differs = [&](Index input) { return nodes[input].shape() != node.shape(); };
      if (node.op->kind == Kind::opaque && !node.op->forward &&
          std::ranges::any_of(node.inputs(), differs))
        return false;
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it may only have wanted a value
  }
  try {
    const Tape tape;
    return std::ranges::all_of(run(tape).value().to_vector(),
                               [](double y) { return std::isfinite(y); });
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

CheckReport check_drawn(const VarsFunction& f, std::size_t inputs, const CheckOptions& options) {
  constexpr std::pair<double, double> ranges[] = {
      {-1, 1}, {-4, 4}, {-12, 12}, {-100, 100}, {-0.01, 0.01}, {0, 1}, {1, 5}, {5, 40}, {-40, -5}};
  Random random(options.seed);
  std::optional<CheckReport> report;
  for (const std::vector<Shape>& shapes : shapes_to_try(inputs)) {
    for (const auto& shared : ranges) {
      const bool is_mixed = random.below(2);  // each input but the first on a scale of its own
      std::vector<Tensor> point;
      for (const Shape& shape : shapes) {
        const auto [low, high] =
            is_mixed && !point.empty() ? ranges[random.below(std::size(ranges))] : shared;
        point.push_back(random.uniform(shape, low, high));
      }
      if (!accepts(f, point)) continue;
      const CheckReport next = check_function(f, point, options);
      report ? report->merge(next) : void(report = next);
      if (report->passed) continue;
      report->failed_at = point;
      return *report;
    }
  }
  if (report) return *report;
  fail(
      "check_gradients: the function gave no finite result for any of the inputs that were drawn; "
      "give it some of your own");
}

}  // namespace tapegrad::detail
