#include <tapegrad/core/backward/basic_ops.hpp>
#include <tapegrad/core/tensor/random.hpp>
#include <tapegrad/models/kit/check_model.hpp>

namespace tapegrad {

namespace {

CheckReport check_at_current_weights(const Model& model, const Examples& examples) {
  Rows rows(std::min<std::size_t>(examples.rows(), 4));
  for (std::size_t i = 0; i < rows.size(); ++i)
    rows[i] = static_cast<std::uint32_t>(i * examples.rows() / rows.size());
  std::vector<Examples> each_row;
  for (const std::uint32_t row : rows) each_row.push_back(model.prepare(examples.take({row})));
  const std::vector<Parameter> parameters = model.network().parameters();

  CheckOptions options;
  for (const Examples& row : each_row) {
    if (!model.file().by_hand || model.recipe().dropout > 0) break;
    ModelFile::HandCase hand{model.recipe(), {}, row.x.to_vector(), row.y.to_vector()};
    for (const Parameter& parameter : parameters)
      hand.parameters.push_back(parameter.value().to_vector());
    const std::vector<std::vector<double>> gradients = model.file().by_hand(hand);
    if (gradients.empty()) break;
    if (gradients.size() != parameters.size()) {
      fail("the hand formulas give {} gradients for {} parameters", gradients.size(),
           parameters.size());
    }
    options.by_hand.resize(parameters.size());
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      Tensor sum(parameters[i].shape(), gradients[i]);
      for (std::size_t j = 0; &row != each_row.data() && j < sum.size(); ++j)
        sum.mutable_values<double>()[j] += options.by_hand[i][j];
      options.by_hand[i] = sum;
    }
  }
  const auto loss = [&] {
    Var total;
    for (const Examples& row : each_row) total = total + model.loss(row.x, row.y);
    return total;
  };
  return check_gradients(loss, parameters, options);
}

}  // namespace

CheckReport check_model(const Model& model, const Examples& examples) {
  CheckReport report = check_at_current_weights(model, examples);
  if (!report.passed) return report;

  // Positive weights on positive inputs would never try an activation's negative side.
  struct Restore {
    const Module& network;
    StateDict weights = network.state_dict();
    ~Restore() { network.load_state_dict(weights); }
  } const restore{model.network()};
  Random random(0);
  for (const Parameter& parameter : model.network().parameters()) {
    Tensor value = parameter.value().to(f64);
    for (double& weight : value.mutable_values<double>()) weight *= random.below(2) == 0 ? 1 : -1;
    parameter.set(value);
  }
  const CheckReport with_mixed_signs = check_at_current_weights(model, examples);
  return with_mixed_signs.culprit ? with_mixed_signs : report;  // some models need their signs
}

}  // namespace tapegrad
