// The parts of a report. Each is empty where it does not apply.
#pragma once

#include <tapegrad/models/kit/tables/text.hpp>
#include <tapegrad/models/tools/report/chart.hpp>
#include <tapegrad/models/tools/report/outcome.hpp>

namespace tapegrad::report {

std::string loss_curves(const Outcome& outcome);
std::string predicted_against_actual(const Outcome& outcome);
std::string fold_scores(const Outcome& outcome);
std::string decision_boundary(const Outcome& outcome);

std::string confusion_matrix(const Outcome& outcome);
std::string recall_by_class(const Outcome& outcome);
std::string columns_as_read(const Outcome& outcome);
std::string tuning_grid(const Outcome& outcome);
std::string settings(const Outcome& outcome);

// The arguments are HTML.
inline std::string figure(std::string_view title, std::string_view body, std::string_view caption) {
  return fmt::format("<figure><h2>{}</h2>\n{}<figcaption>{}</figcaption></figure>\n", title, body,
                     caption);
}

}  // namespace tapegrad::report
