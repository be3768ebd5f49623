#include <tapegrad/config.hpp>
#include <tapegrad/models/tools/report/figures.hpp>
#include <tapegrad/models/tools/report/report.hpp>

namespace tapegrad {
namespace {

constexpr auto head = R"(<!DOCTYPE html>
<html lang='en'><head><meta charset='utf-8'>
<meta name='viewport' content='width=device-width, initial-scale=1'>
<meta http-equiv='Content-Security-Policy' content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2430; background: #f3f5f8; margin: 0 auto;
  max-width: 1320px; padding: 20px 12px; overflow-wrap: anywhere; print-color-adjust: exact }
h1 { font-size: 22px; margin: 0 }
h2 { font-size: 16px; margin: 0 0 10px }
p { margin: 4px 0 12px }
p b { font-size: 26px; color: #0072b2 }
main { display: grid; gap: 12px; grid-template-columns: repeat(auto-fill, minmax(min(380px, 100%), 1fr)) }
figure { margin: 0; padding: 14px; background: #fff; border: 1px solid #dde2e9; border-radius: 8px;
  break-inside: avoid }
figcaption, footer, dt, .note { color: #566070; font-size: 13px }
figcaption, footer { margin-top: 8px }
svg { display: block; width: 100% }
text { font-size: 12.5px; fill: #566070; text-anchor: middle }
.end { text-anchor: end }
path { fill: none }
.grid { stroke: #e6eaef }
.curve { stroke-width: 1.4; stroke-linejoin: round; opacity: .85 }
.dots { stroke-linecap: round }
.dashes { stroke: #1c2430; stroke-dasharray: 4 3 }
.cells { opacity: .22 }
.cells, .matrix { shape-rendering: crispEdges }
.matrix { max-width: 300px; margin: auto; outline: 1px solid #dde2e9 }
.key { display: inline-block; margin-right: 10px; color: #1c2430 }
figcaption br:first-child { display: none }
.key i { display: inline-block; width: 10px; height: 10px; margin-right: 5px; border-radius: 5px }
.scroll { overflow-x: auto }
table { width: 100%; border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums }
th { font-weight: 600; vertical-align: bottom }
.list th, .list td { text-align: left; padding: 3px 6px 3px 0; border-bottom: 1px solid #e6eaef }
.list :is(th, td):last-child { text-align: right; white-space: nowrap }
.words :is(th, td):last-child { text-align: left; white-space: normal }
.heat :is(th, td) { padding: 6px 4px; text-align: center; white-space: nowrap; border: 1px solid #fff }
.heat td { background: rgb(0 114 178 / calc(var(--share, 0) * .5)) }
.heat .wrong { background: rgb(213 94 0 / calc(var(--share) * .7)) }
.heat .name { text-align: right; vertical-align: middle; white-space: normal; width: 1%; min-width: 6em }
.dense :is(th, td) { padding: 2px 1px; font-size: 10px; line-height: 1.2 }
.turned span { writing-mode: vertical-rl; rotate: 180deg }
.heat:not(.dense) .name ~ td { height: 3.5em }
.best { outline: 2px solid #1c2430; outline-offset: -2px; font-weight: 700 }
dl { columns: 2; column-gap: 24px; margin: 0; font-size: 13px }
dl div { display: flex; flex-wrap: wrap; column-gap: 8px; padding: 3px 0; break-inside: avoid;
  border-bottom: 1px solid #e6eaef }
dd { margin: 0 0 0 auto }
</style>
)";

}  // namespace

std::string html_report(const Outcome& outcome) {
  using namespace report;
  const Scores& scores = outcome.scores;
  const std::string file = std::filesystem::path(outcome.dataset.source).filename();
  const std::string title =
      fmt::format("{} {}{}",
                  outcome.tuned ? "Tuning"
                  : outcome.cv  ? "Cross-validating"
                                : "Training",
                  escaped(outcome.file.name), file.empty() ? "" : " on " + escaped(file, 120));
  std::string html = fmt::format(
      "{0}<title>{1}</title></head>\n<body><h1>{1}</h1>\n<p class='note'>{2}</p>\n"
      "<p><b>{3}</b> {4} on {5}{6}.</p>\n<p>{7}</p>\n<main>\n",
      head, title, escaped(describe(outcome.dataset), 400),
      wording::headline(scores.task, scores.headline()), wording::measure(scores.task),
      escaped(outcome.scored_on), wording::other_scores(scores),
      escaped(wording::baseline(outcome), 400) +
          (outcome.file.verdict ? " " + escaped(outcome.file.verdict(scores), 400) : ""));
  for (const auto part :
       {tuning_grid, fold_scores, loss_curves, decision_boundary, confusion_matrix, recall_by_class,
        predicted_against_actual, columns_as_read, settings}) {
    html += part(outcome);
  }
  return html + fmt::format("</main>\n<footer>tapegrad {}</footer></body></html>\n", version);
}

}  // namespace tapegrad
