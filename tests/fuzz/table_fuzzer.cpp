#include <tapegrad/models/kit/tables/dataset.hpp>
#include <tapegrad/models/kit/tables/selection.hpp>

#include "fuzz.hpp"

// Form feeds divide the input into a training table, new rows, a --target and an --ignore.
void fuzz(std::string_view bytes) {
  const auto next_part = [&] {
    const std::string part(bytes.substr(0, bytes.find('\f')));
    bytes.remove_prefix(std::min(part.size() + 1, bytes.size()));
    return part;
  };
  const tg::Table table = tg::parse_table(next_part(), "training");
  const std::string new_rows = next_part();
  const tg::Dataset data = tg::make_dataset(table, {next_part(), next_part()});
  describe(data);
  try {  // whatever trains must also be saved and scored
    const tg::Schema saved = tg::schema_from_json(to_json(data.schema));
    if (saved != data.schema) std::abort();
    if (tg::make_dataset(table, saved, tg::Targets::required).y != data.y) std::abort();
  } catch (const tg::Error&) {
    std::abort();
  }
  const tg::Table fresh =
      tg::parse_table(new_rows, "new", tg::detail::header_test_for(data.schema));
  tg::make_dataset(fresh, data.schema, tg::Targets::ignored);
  tg::make_dataset(fresh, data.schema, tg::Targets::required);
}
