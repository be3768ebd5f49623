#pragma once

#include <tapegrad/models/tools/report/outcome.hpp>

namespace tapegrad {

// One self-contained page of charts; see docs/reports.md.
std::string html_report(const Outcome& outcome);

}  // namespace tapegrad
