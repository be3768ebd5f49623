// Charts as inline SVG, whose size is bounded by their pixels and not by their data.
#pragma once

#include <cmath>
#include <string>
#include <string_view>
#include <vector>

namespace tapegrad::report {

// Text that stays text inside an element. Past `longest` characters it ends in an ellipsis.
std::string escaped(std::string_view text, std::size_t longest = 60);

struct Point {
  double x, y;
};

struct Axis {
  enum class Style { plain, counts, percent, logarithmic };
  std::string title;
  Style style = Style::plain;
  double low = HUGE_VAL, high = -HUGE_VAL;

  void include(double value) {
    if (std::isfinite(value)) low = std::fmin(low, value), high = std::fmax(high, value);
  }
};

// Points that are not finite are left out.
class Chart {
 public:
  Chart(Axis x, Axis y);

  void curve(const std::vector<Point>& points, std::string_view colour);  // in order of x
  void dots(const std::vector<Point>& points, std::string_view colour, double diameter);
  void dashes(Point from, Point to);

  // The centres of a square grid of cells over the chart, row by row; and a colour for each.
  std::vector<Point> cell_centres() const;
  void fill_cells(const std::vector<std::string>& colours);

  std::string svg() const;

 private:
  // An axis with its margins and ticks, laid between two pixel positions.
  struct Scale : Axis {
    explicit Scale(Axis axis);
    double pixel(double value) const;
    double at_share(double share) const { return low + share * (high - low); }

    std::vector<std::pair<double, std::string>> ticks;
    double label_width = 0, first = 0, last = 0;
  };
  std::vector<Point> pixels(const std::vector<Point>& points) const;

  Scale x_, y_;
  std::string marks_;
};

}  // namespace tapegrad::report
