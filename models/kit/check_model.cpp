#include <tapegrad/core/backward/basic_ops.hpp>
#include <tapegrad/core/tensor/random.hpp>
#include <tapegrad/models/kit/check_model.hpp>

namespace tapegrad {
namespace {

// Hand formulas are for one row, so they are compared on the sum of the rows' own losses.
std::optional<CheckReport> check_by_hand(const Model& model, const Examples& batch) {
  if (!model.file().by_hand || model.recipe().dropout > 0) return {};
  const std::vector<Parameter> parameters = model.network().parameters();
  ModelFile::HandCase hand{model.recipe(), {}, {}, {}};
  CheckOptions options{.order = 1};
  for (const Parameter& parameter : parameters) {
    hand.parameters.push_back(parameter.value().to_vector());
    options.by_hand.push_back(Tensor::zeros(parameter.shape()));
  }
  std::vector<Examples> rows;
  for (const std::uint32_t index : all_rows(batch.rows())) {
    const Examples& row = rows.emplace_back(batch.take({index}));
    hand.x = row.x.to_vector(), hand.target = row.y.to_vector();
    const std::vector<std::vector<double>> gradients = model.file().by_hand(hand);
    if (gradients.empty()) return {};
    if (gradients.size() != parameters.size())
      fail("the hand formulas give {} gradients for {} parameters", gradients.size(),
           parameters.size());
    const Tape tape;
    for (std::size_t i = 0; i < parameters.size(); ++i)
      options.by_hand[i] =
          (Var(options.by_hand[i]) + Tensor(parameters[i].shape(), gradients[i])).value();
  }
  const auto loss = [&] {
    Var total;
    for (const Examples& row : rows) total = total + model.loss(row.x, row.y);
    return total;
  };
  return check_gradients(loss, parameters, options);
}

CheckReport check_at_current_weights(const Model& model, const Examples& batch) {
  const auto objective = [&] {
    const Var x = batch.x, y = batch.y, weights = batch.weights ? Var(*batch.weights) : Var{};
    const Var loss = model.loss(x, y, weights), penalty = model.penalty(x, y, weights);
    return penalty.is_recorded() ? loss + penalty : loss;
  };
  CheckReport report = check_gradients(objective, model.network().parameters());
  const std::optional<CheckReport> hand =
      report.passed ? check_by_hand(model, batch) : std::nullopt;
  if (hand && !hand->passed) return *hand;
  for (std::size_t i = 0; hand && i < report.inputs.size(); ++i)
    report.inputs[i].error_vs_hand = hand->inputs[i].error_vs_hand;
  return report;
}

}  // namespace

CheckReport check_model(const Model& model, const Examples& examples) {
  Rows rows(std::min<std::size_t>(examples.rows(), 8));
  for (std::size_t i = 0; i < rows.size(); ++i)
    rows[i] = static_cast<std::uint32_t>(i * examples.rows() / rows.size());
  const Examples batch = model.prepare(examples.take(rows));
  CheckReport report = check_at_current_weights(model, batch);

  // Positive weights on positive inputs would never try an activation's negative side. So they get
  // random signs, and then the opposite ones.
  const Undo undo;
  Random random(0);
  for (int round = 0; round < 2 && report.passed; ++round) {
    for (const Parameter& parameter : model.network().parameters()) {
      Tensor value = parameter.value().to(f64);
      for (double& weight : value.mutable_values<double>())
        weight *= round == 0 && random.below(2) ? 1 : -1;
      parameter.set(value);
    }
    try {
      report.merge(check_at_current_weights(model, batch));
    } catch (const RunError&) {
      continue;  // the loss is NaN, so the model needs its own signs
    }
  }
  if (report.passed && report.order > 0) {  // the rows may not reach all of the activation's range
    if (CheckReport alone = check_gradients(activation_named(model.recipe().activation));
        !alone.passed)
      return alone;
  }
  report.passed = report.passed && report.is_tested();
  return report;
}

}  // namespace tapegrad
