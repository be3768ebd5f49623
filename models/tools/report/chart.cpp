#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include <tapegrad/models/kit/tables/text.hpp>
#include <tapegrad/models/tools/report/chart.hpp>

namespace tapegrad::report {
namespace {

constexpr double width = 380, height = 270, character_width = 7.6;
constexpr std::size_t cells = 160;  // along each side

// 1, 2 or 5 times a power of ten, and no less than `least`.
double round_step(double least) {
  const double power = std::pow(10, std::floor(std::log10(least))), ratio = least / power;
  return power * (ratio <= 1 ? 1 : ratio <= 2 ? 2 : ratio <= 5 ? 5 : 10);
}

}  // namespace

std::string escaped(std::string_view text, std::size_t longest) {
  std::string result;
  for (const unsigned char c : detail::valid_utf8(text)) {
    const bool starts_character = (c & 0xC0) != 0x80;
    if (starts_character && longest-- == 0) return result + "…";
    if (std::string_view("&<>\"'").contains(static_cast<char>(c))) {
      result += fmt::format("&#{};", int{c});
    } else {
      result += c < ' ' || c == 0x7F ? ' ' : static_cast<char>(c);
    }
  }
  return result;
}

Chart::Scale::Scale(Axis axis) : Axis(std::move(axis)) {
  const bool logarithmic = style == Style::logarithmic, percent = style == Style::percent;
  if (low > high) low = high = 0;
  if (logarithmic) low = std::log10(low), high = std::log10(high);
  const double size = std::max(std::abs(low), std::abs(high));
  const double margin = high - low > 1e-12 * size ? 0.06 * (high - low) : size > 0 ? size / 10 : 1;
  low -= margin, high += margin;

  double step = round_step((high - low) / 7);
  if (logarithmic || style == Style::counts) step = std::max(step, 1.0);
  const double digits = std::ceil(std::log10((size + margin) / step)) + 1;
  for (int i = 0; i < 8; ++i) {
    const double value = (std::ceil(low / step) + i) * step + 0.0;  // never -0
    if (!(value <= high) || (percent && value > 1.0001)) break;
    const double shown = logarithmic ? std::pow(10, value) : percent ? 100 * value : value;
    ticks.emplace_back(logarithmic ? shown : value,
                       fmt::format("{:.{}g}{}", shown, static_cast<int>(std::max(digits, 6.0)),
                                   percent ? "%" : ""));
    label_width =
        std::max(label_width, character_width * static_cast<double>(ticks.back().second.size()));
  }
}

double Chart::Scale::pixel(double value) const {
  if (style == Style::logarithmic) value = std::log10(value);
  return first + (value - low) / (high - low) * (last - first);
}

Chart::Chart(Axis x, Axis y) : x_(std::move(x)), y_(std::move(y)) {
  x_.first = 28 + y_.label_width, x_.last = width - std::max(6.0, x_.label_width / 2);
  y_.first = height - 40, y_.last = 6;
}

std::vector<Point> Chart::pixels(const std::vector<Point>& points) const {
  std::vector<Point> result;
  for (const Point& point : points) {
    const Point at{x_.pixel(point.x), y_.pixel(point.y)};
    if (std::isfinite(at.x + at.y)) result.push_back(at);
  }
  return result;
}

// Of the points in each two pixels of width, the highest and the lowest are kept, so spikes show.
void Chart::curve(const std::vector<Point>& points, std::string_view colour) {
  const std::vector<Point> all = pixels(points);
  if (all.size() <= 1) return dots(points, colour, 5);
  std::string path;
  for (auto first = all.begin(), last = first; first != all.end(); first = last) {
    while (last != all.end() && last->x < first->x + 2) ++last;
    const auto [top, bottom] = std::ranges::minmax_element(first, last, {}, &Point::y);
    for (const auto& kept : std::set{top, bottom})
      path += fmt::format(" {:.1f},{:.1f}", kept->x, kept->y);
  }
  marks_ += fmt::format("<path class='curve' stroke='{}' d='M{}'/>\n", colour, path);
}

// A dot that would mostly hide behind another is left out, so outliers always show.
void Chart::dots(const std::vector<Point>& points, std::string_view colour, double diameter) {
  std::set<std::pair<long, long>> taken;
  std::string path;
  for (const auto [x, y] : pixels(points)) {
    if (taken.emplace(std::lround(x / 3), std::lround(y / 3)).second)
      path += fmt::format("M{:.1f} {:.1f}h0", x, y);
  }
  if (path.empty()) return;
  marks_ += fmt::format("<path class='dots' stroke='{}' stroke-width='{}' d='{}'/>\n", colour,
                        diameter, path);
}

void Chart::dashes(Point from, Point to) {
  const std::vector<Point> ends = pixels({from, to});
  if (ends.size() < 2) return;
  marks_ += fmt::format("<path class='dashes' d='M{:.1f} {:.1f}L{:.1f} {:.1f}'/>\n", ends[0].x,
                        ends[0].y, ends[1].x, ends[1].y);
}

std::vector<Point> Chart::cell_centres() const {
  std::vector<Point> centres(cells * cells);
  const auto share = [](std::size_t i) { return (static_cast<double>(i) + 0.5) / cells; };
  for (std::size_t i = 0; i < cells * cells; ++i)
    centres[i] = {x_.at_share(share(i % cells)), y_.at_share(share(i / cells))};
  return centres;
}

void Chart::fill_cells(const std::vector<std::string>& colours) {
  std::map<std::string, std::string> paths;  // for each colour, its runs along the rows
  for (std::size_t first = 0, last = 1; first < colours.size(); first = last++) {
    while (last % cells != 0 && colours[last] == colours[first]) ++last;
    paths[colours[first]] += fmt::format("M{} {}.5h{}", first % cells, first / cells, last - first);
  }
  marks_ +=
      fmt::format("<g class='cells' transform='matrix({:.4f} 0 0 {:.4f} {:.1f} {:.1f})'>",
                  (x_.last - x_.first) / cells, (y_.last - y_.first) / cells, x_.first, y_.first);
  for (const auto& [colour, path] : paths)
    marks_ += fmt::format("<path stroke='{}' d='{}'/>\n", colour, path);
  marks_ += "</g>";
}

std::string Chart::svg() const {
  std::string grid, labels;
  for (double free_from = 0; const auto& [value, label] : x_.ticks) {
    const double x = x_.pixel(value);
    grid += fmt::format("M{:.1f} {}V{}", x, y_.first, y_.last);
    if (x < free_from) continue;
    labels += fmt::format("<text x='{:.1f}' y='{}'>{}</text>", x, y_.first + 15, label);
    free_from = x + x_.label_width + 8;
  }
  for (const auto& [value, label] : y_.ticks) {
    const double y = y_.pixel(value);
    grid += fmt::format("M{:.1f} {:.1f}H{:.1f}", x_.first, y, x_.last);
    labels += fmt::format("<text class='end' x='{:.1f}' y='{:.1f}'>{}</text>", x_.first - 5, y + 4,
                          label);
  }
  const std::string across = escaped(x_.title, 40), up = escaped(y_.title, 32);
  return fmt::format(
      "<svg viewBox='0 0 {0} {1}' role='img' aria-label='{2} against {3}'>"
      "<path class='grid' d='{4}'/>\n{5}{6}\n<text x='{7:.1f}' y='{8}'>{3}</text>"
      "<text transform='translate(12 {9}) rotate(-90)'>{2}</text></svg>\n",
      width, height, up, across, grid, marks_, labels, (x_.first + x_.last) / 2, height - 6,
      (y_.first + y_.last) / 2);
}

}  // namespace tapegrad::report
