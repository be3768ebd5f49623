// From raw rows to predictions.
#include <algorithm>

#include <tapegrad/models/kit/estimator.hpp>

namespace tapegrad {

void Estimator::outputs(std::span<const double> x, std::span<double> result) const {
  const std::size_t inputs = problem_.inputs, width = output_count(), rows = x.size() / inputs;
  if (inputs_.mean.empty()) fail("this model has not been trained yet");
  if (x.size() != rows * inputs || result.size() != rows * width) {
    fail("predict: {} inputs and room for {} outputs are not whole rows of {} and {}", x.size(),
         result.size(), inputs, width);
  }
  const auto run = [&]<class T>(Workspace& space, T) {
    if (space.scaled.shape().rank() == 0 || space.scaled.shape()[0] != rows)
      space.scaled = Tensor::empty({rows, problem_.width()}, recipe_.dtype);
    T* scaled = view_of(space.scaled).template as<T>();
    for (std::size_t i = 0; i < rows; ++i) {
      const std::span row = x.subspan(i * inputs, inputs);
      std::size_t j = 0;
      for (const double value : row) *scaled++ = static_cast<T>(inputs_.apply(value, j++));
      for (const Derived& each : problem_.derived)
        *scaled++ = static_cast<T>(inputs_.apply(each(row), j++));
    }
    const Module::Evaluating evaluating;
    const auto body = [&](std::span<const Var> in, std::vector<Var>& out) {
      const Shape shape = out.emplace_back(forward(in[0])).shape();
      if (shape != Shape{rows, width})
        fail("the network gave shape {}, not [{}, {}]", shape, rows, width);
    };
    space.replay.run(recipe_.dtype, std::array{Argument{&space.scaled}}, body, predicts_unchecked_);
    const auto [y, type] = space.replay.peek(0);
    for (std::size_t i = 0; i < rows; ++i) {
      for (std::size_t j = 0, at = i * y.stride; j < width; ++j, ++at) {
        const double value = type == f32 ? y.template as<float>()[at] : y.template as<double>()[at];
        result[i * width + j] = regresses() ? targets_.invert(value, j) : value;
      }
    }
  };
  workspaces_.use(
      [&](Workspace& space) { with_type(recipe_.dtype, [&](auto type) { run(space, type); }); });
}

Tensor Estimator::outputs(const Tensor& given) const {
  const Tensor x = flat(given);
  if (x.shape().rank() != 2 || x.shape()[1] != problem_.inputs)
    fail("predict: shape {} is not [rows, {}]", x.shape(), problem_.inputs);
  std::size_t stretch = std::clamp<std::size_t>((1 << 19) / problem_.inputs, 256, 8192);
  // A picture or a window grows manyfold inside a network, so take no more than training did.
  if (problem_.shape.rank() > 1 && !takes_flat_rows_) stretch = std::min(stretch, recipe_.batch);
  const std::size_t rows = x.shape()[0], width = output_count();
  const Tensor doubles = x.to(f64);
  Tensor result = Tensor::empty({rows, width});
  for (std::size_t first = 0; first < rows; first += stretch) {
    const std::size_t count = std::min(stretch, rows - first);
    outputs(doubles.values<double>().subspan(first * problem_.inputs, count * problem_.inputs),
            result.mutable_values<double>().subspan(first * width, count * width));
  }
  return result;
}

std::vector<double> Estimator::leanings(const Tensor& outputs) const {
  if (!classifies() || problem_.outputs != 2) return {};
  if (output_count() == 1) return outputs.to_vector();
  // A probability near 0 keeps digits that one near 1 has lost, so take their ratio.
  std::vector<double> result;
  for (std::size_t i = 0; i < outputs.size(); i += 2)
    result.push_back(probabilities_ ? outputs[i + 1] / outputs[i] : outputs[i + 1] - outputs[i]);
  return result;
}

Tensor Estimator::decide(const Tensor& outputs) const {
  const std::size_t width = output_count();
  const auto all = outputs.values<double>();
  if (const auto bad = std::ranges::find_if_not(all, [](double y) { return std::isfinite(y); });
      bad != all.end()) {
    fail("predict: row {} gives {}; look for a value far outside those of the training rows",
         static_cast<std::size_t>(bad - all.begin()) / width + 1, *bad);
  }
  if (!classifies()) return outputs;
  std::vector<double> classes(outputs.shape()[0]);
  for (std::size_t i = 0; i < classes.size(); ++i) {
    const auto row = outputs.values<double>().subspan(i * width, width);
    classes[i] = width == 1 ? row[0] > 0.5
                            : static_cast<double>(std::ranges::max_element(row) - row.begin());
  }
  return {{classes.size()}, classes};
}

}  // namespace tapegrad
