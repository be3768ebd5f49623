#include <tapegrad/models/kit/tables/dataset.hpp>
#include <tapegrad/models/kit/tables/selection.hpp>

#include "fuzz.hpp"

// Form feeds divide the input into a training table, new rows, --target, --ignore, --categorical,
// --keep, --dates, and letters that stand for the other flags.
void fuzz(std::string_view bytes) {
  const auto next_part = [&] {
    const std::string part(bytes.substr(0, bytes.find('\f')));
    bytes.remove_prefix(std::min(part.size() + 1, bytes.size()));
    return part;
  };
  const std::string training = next_part(), new_rows = next_part();
  tg::TableOptions options{next_part(), next_part()};
  options.categorical = next_part(), options.keep = next_part();
  tg::Dialect& dialect = options.dialect;
  dialect.dates = next_part();
  for (const char flag : next_part()) {
    if (flag == 'h' || flag == 'n') dialect.header = flag == 'h';
    if (flag == '.' || flag == ',') dialect.decimal = flag;
    if (flag == 'l' || flag == 'u') dialect.encoding = flag == 'l' ? "windows-1252" : "UTF-16";
    if (flag == 'w') ++options.window;
  }
  const tg::Table table = tg::parse_table(training, "training", {}, dialect);
  const tg::Dataset data = tg::make_dataset(table, options);
  describe(data);
  try {  // whatever trains must also be saved and scored
    const tg::Schema saved = tg::schema_from_json(to_json(data.schema));
    if (saved != data.schema) std::abort();
    if (tg::make_dataset(table, saved, tg::Targets::required).y != data.y) std::abort();
  } catch (const tg::Error&) {
    std::abort();
  }
  dialect.usual_decimal = data.schema.has_decimal_commas ? ',' : '.';
  const tg::Table fresh =
      tg::parse_table(new_rows, "new", tg::detail::header_test_for(data.schema), dialect);
  tg::make_dataset(fresh, data.schema, tg::Targets::ignored);
  tg::make_dataset(fresh, data.schema, tg::Targets::required);
}
