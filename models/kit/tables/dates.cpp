#include <algorithm>
#include <chrono>
#include <clocale>
#include <cstring>
#include <ctime>
#include <set>

#include <tapegrad/core/support/error.hpp>
#include <tapegrad/models/kit/tables/dates.hpp>
#include <tapegrad/models/kit/tables/text.hpp>

#ifdef __APPLE__
#include <xlocale.h>
#endif

namespace tapegrad::detail {
namespace {

// While it lives, this thread has the C locale: its months are English.
class PlainLocale {
 public:
  PlainLocale() {
    static const locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
    before_ = uselocale(plain);
  }
  PlainLocale(const PlainLocale&) = delete;
  PlainLocale& operator=(const PlainLocale&) = delete;
  ~PlainLocale() { uselocale(before_); }

 private:
  locale_t before_;
};

constexpr double day = 86'400, week = 7 * day, year = 365.2425 * day;

constexpr std::array date_formats{
    "%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y",  "%d-%m-%Y",
    "%m-%d-%Y", "%m.%d.%Y", "%d/%m/%y", "%m/%d/%y", "%d.%m.%y", "%d-%m-%y",  "%m-%d-%y",
    "%y-%m-%d", "%d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d %Y", "%b %d, %Y", "%a, %d %b %Y",
    "%Y-%m",    "%Y/%m",    "%m/%Y",    "%b %Y",    "%n"};  // the last is a time with no date

// Moves `text` past the first format that fits it.
bool take(const char*& text, std::initializer_list<const char*> formats, std::tm& parts) {
  for (const char* format : formats) {
    std::tm tried = parts;
    if (const char* end = strptime(text, format, &tried)) return text = end, parts = tried, true;
  }
  return false;
}

double seconds_of(const char* text, const std::string& format) {
  std::tm parts{};
  parts.tm_year = 70, parts.tm_mday = 1;
  if (!take(text, {format.c_str()}, parts)) return NAN;
  std::optional<double> fraction;
  text += *text == 'T' || *text == ',';
  if (*text && take(text, {" %I:%M:%S %p", " %I:%M %p", " %H:%M:%S", " %H:%M"}, parts)) {
    const std::size_t digits = *text == '.' ? 1 + std::strspn(text + 1, "0123456789") : 0;
    fraction = parse_number({text, digits});
    if (*(text += digits)) take(text, {" %z", " UTC", " GMT"}, parts);
  }
  const auto date = std::chrono::year(parts.tm_year + 1900) / (parts.tm_mon + 1) / parts.tm_mday;
  if (*text || !date.ok() || date.year() < std::chrono::year(1000)) return NAN;
  return day * static_cast<double>(std::chrono::sys_days(date).time_since_epoch().count()) +
         3600 * parts.tm_hour + 60 * parts.tm_min + parts.tm_sec + fraction.value_or(0);
}

// A format, tried on a column until it is plain that most cells do not fit it.
struct Attempt : Dates {
  std::size_t fits = 0, first_misfit = SIZE_MAX;

  Attempt(const Column& column, const std::string& tried) : Dates{tried, {}} {
    const PlainLocale english;
    std::size_t misfits = 0;
    for (const Cell cell : column.as_written()) {
      const double value = seconds.emplace_back(
          cell.is_missing() ? NAN : seconds_of(column.label(cell).c_str(), format));
      if (cell.is_missing()) continue;
      if (std::isnan(value)) first_misfit = std::min(first_misfit, seconds.size() - 1);
      if (++(std::isnan(value) ? misfits : fits); misfits > fits + 50) return;
    }
  }
};

}  // namespace

std::optional<Dates> read_dates(const Table& table, const Column& column,
                                const std::string& usual) {
  std::vector<Attempt> attempts;
  for (const std::string& known : {table.dialect.dates, usual}) {
    if (!known.empty() && attempts.emplace_back(column, known).fits == column.filled())
      return attempts.back();
  }
  if (column.words == 0 && usual.empty()) return {};
  for (const char* format : date_formats) attempts.emplace_back(column, format);
  std::ranges::stable_sort(attempts, std::greater{}, &Attempt::fits);
  const Attempt &best = attempts[0], &next = attempts[1];
  if (usual.empty() && 2 * best.fits <= column.filled()) return {};
  const bool all_fit = best.fits == column.filled();
  if (all_fit && next.fits < best.fits) return best;
  const auto is_filled = [](Cell cell) { return !cell.is_missing(); };
  const std::size_t row = all_fit
                              ? std::ranges::find_if(column.cells, is_filled) - column.cells.begin()
                              : best.first_misfit;
  const std::string place = table.place(row, column), cell = column.label(column.as_written()[row]);
  if (all_fit) {
    fail("{}: day and month cannot be told apart in dates such as {}; add --dates {} or --dates {}",
         place, shown(cell), best.format, next.format);
  }
  fail(
      "{}: {} is not a date like the others; correct it, write NA, or give the column to --ignore "
      "or --categorical",
      place, shown(cell));
}

std::vector<double> periods_in(std::vector<double> seconds) {
  std::erase_if(seconds, [](double t) { return std::isnan(t); });
  const auto [first, last] = std::ranges::minmax(seconds);
  std::vector<double> periods;
  struct Cycle {
    double length, step;
    std::size_t most_waves;
  };
  for (const Cycle& cycle : {Cycle{day, 3600, 4}, {week, day, 3}, {year, year / 12, 2}}) {
    std::set<double> phases;  // hours of the day, days of the week or months of the year
    for (const double t : seconds)
      phases.insert(std::floor(t / cycle.step) -
                    std::floor(t / cycle.length) * std::round(cycle.length / cycle.step));
    // A wave has two numbers to learn, so it takes two phases, and rows enough.
    const std::size_t waves =
        std::min({cycle.most_waves, phases.size() / 2, seconds.size() / 100 + 1});
    for (std::size_t k = 1; k <= waves && last - first > 0.9 * cycle.length; ++k)
      periods.push_back(cycle.length / static_cast<double>(k));
  }
  return periods;
}

}  // namespace tapegrad::detail
