#include <tapegrad/models/kit/cross_validation.hpp>
#include <tapegrad/models/kit/folds.hpp>

namespace tapegrad {
namespace {

class Folds {
 public:
  Folds(const Design& design, const Problem& problem, const Examples& examples,
        const CvOptions& options)
      : design_(design), problem_(problem), examples_(examples), options_(options) {
    constexpr std::size_t most = 1'000'000;
    if (options.repeats == 0 || options.repeats > most / std::max<std::size_t>(options.folds, 1)) {
      fail("cross-validation needs at least 1 repeat, and at most {} folds in all", most);
    }
    if (options.folds < 2 || options.folds > examples.rows()) {
      fail("{} rows cannot be split into {} folds; choose from 2 to {}", examples.rows(),
           options.folds, examples.rows());
    }
    if (!problem.is_series) originals_ = originals_of(examples.x);
  }
  std::size_t count() const { return options_.folds * options_.repeats; }

  // Steps, seconds, best epoch, epochs, validated epochs; both lists of losses; the predictions
  // and any leanings, or without a target the loss.
  std::vector<double> run(Recipe recipe, std::size_t index) const {
    const Fold rows = fold(recipe, index);
    recipe.seed = Random(recipe.seed, 2 * index + 1).next();
    Estimator estimator(design_, recipe, problem_);
    estimator.fit(examples_.take(rows.train));
    const History& h = estimator.history();
    const auto number = [](std::size_t n) { return static_cast<double>(n); };
    std::vector<double> packed{number(h.steps), h.seconds, number(h.best_epoch), number(h.epochs()),
                               number(h.validation_losses.size())};
    const Examples test = examples_.take(rows.test);
    const Tensor outputs = has_target() ? estimator.outputs(test.x) : Tensor();
    for (const auto& list : {h.losses, h.validation_losses,
                             has_target() ? estimator.decide(outputs).to_vector()
                                          : std::vector{estimator.score(test).loss},
                             estimator.leanings(outputs)}) {
      packed.append_range(list);
    }
    return packed;
  }

  CvResult collect(const Recipe& recipe, std::span<const std::vector<double>> results) const {
    CvResult cv{{}, {problem_.task}, Tensor::full(examples_.y.shape(), NAN)};
    for (std::size_t index = 0; index < count(); ++index) {
      const std::vector<double>& packed = results[index];
      const auto losses = packed.begin() + 5, validation = losses + std::lround(packed[3]);
      const auto predictions = validation + std::lround(packed[4]);
      const Rows rows = fold(recipe, index).test;
      const Tensor actual = examples_.y.take(rows);
      const auto leanings = predictions + static_cast<std::ptrdiff_t>(actual.size());
      const Tensor predicted(actual.shape(), {predictions, leanings});
      cv.folds.push_back({has_target()
                              ? score(problem_.task, predicted, actual, {leanings, packed.end()})
                              : Scores{.task = problem_.task, .loss = packed.back()},
                          rows.size(),
                          {.losses = {losses, validation},
                           .validation_losses = {validation, predictions},
                           .steps = static_cast<std::size_t>(packed[0]),
                           .seconds = packed[1],
                           .best_epoch = static_cast<std::size_t>(packed[2])},
                          rows});
      const std::size_t width = actual.size() / rows.size();
      for (std::size_t i = 0; index < options_.folds && i < actual.size(); ++i) {
        cv.predictions.mutable_values<double>()[rows[i / width] * width + i % width] = predicted[i];
      }
    }
    std::vector<Scores> scores(count());
    std::ranges::transform(cv.folds, scores.begin(), &CvResult::Fold::scores);
    cv.mean = mean_of(scores);
    return cv;
  }

 private:
  bool has_target() const { return problem_.task != Task::unsupervised; }
  Fold fold(const Recipe& recipe, std::size_t index) const {
    return fold_of(examples_.y, problem_, options_.folds, index % options_.folds,
                   Random(recipe.seed, 2 * (index / options_.folds)), originals_);
  }

  const Design& design_;
  const Problem& problem_;
  const Examples& examples_;
  const CvOptions& options_;
  Rows originals_;
};

template <class Field>
auto total_over(const std::vector<CvResult::Fold>& folds, Field field) {
  std::decay_t<std::invoke_result_t<Field, const History&>> total = 0;
  for (const CvResult::Fold& fold : folds) total += std::invoke(field, fold.history);
  return total;
}

}  // namespace

Spread CvResult::spread() const {
  std::vector<double> values;
  values.reserve(folds.size());
  for (const Fold& fold : folds) values.push_back(fold.scores.headline());
  return spread_of(values);
}

std::size_t CvResult::steps() const { return total_over(folds, &History::steps); }

double CvResult::seconds() const { return total_over(folds, &History::seconds); }

double CvResult::loss() const {
  return total_over(folds, &History::loss) / static_cast<double>(folds.size());
}

CvResult cross_validate(const Design& design, const Recipe& recipe, const Problem& problem,
                        const Examples& examples, const CvOptions& options) {
  const Folds folds(design, problem, examples, options);
  return folds.collect(
      recipe, options.runner(folds.count(), [&](std::size_t i) { return folds.run(recipe, i); }));
}

std::vector<std::optional<CvResult>> cross_validate_each(const Design& design,
                                                         const std::vector<Recipe>& recipes,
                                                         const Problem& problem,
                                                         const Examples& examples,
                                                         const CvOptions& options) {
  const Folds folds(design, problem, examples, options);
  const std::size_t each = folds.count();
  const auto packed = options.runner(recipes.size() * each, [&](std::size_t i) {
    try {
      return folds.run(recipes[i / each], i % each);
    } catch (const Diverged&) {
      return std::vector<double>{};
    }
  });
  std::vector<std::optional<CvResult>> results(recipes.size());
  for (std::size_t i = 0; i < recipes.size(); ++i) {
    const auto own = std::span(packed).subspan(i * each, each);
    if (std::ranges::none_of(own, &std::vector<double>::empty))
      results[i] = folds.collect(recipes[i], own);
  }
  return results;
}

}  // namespace tapegrad
