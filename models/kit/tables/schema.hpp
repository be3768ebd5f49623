// What was understood of a table. It is saved inside model files.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <tapegrad/models/kit/tables/task.hpp>

namespace tapegrad {

inline constexpr std::size_t max_categories = 10'000;  // of one feature, or classes

struct Feature {
  std::string name;
  std::size_t position = 0;               // its column in the training table, from 0
  std::vector<std::string> categories{};  // empty for a number or a date
  std::string unit{};                     // in which its numbers were written, such as $ or %
  std::string date_format{};              // if it holds dates, which are seconds since 1970
  std::vector<double> periods{};          // of the waves that the network gets beside a date
  bool has_gaps = false;                  // then the network is told where it is missing

  std::size_t inputs() const { return categories.empty() ? 1 : categories.size(); }
  bool operator==(const Feature&) const = default;
};

struct Schema {
  Task task = Task::classify;
  std::vector<Feature> features{};
  std::vector<std::string> targets{};
  std::vector<std::string> classes{};
  // The training table's layout, for matching columns where there are no names to go by. Without
  // it, the targets are taken to follow the features.
  bool has_header = false;
  std::size_t columns = 0;
  std::vector<std::size_t> target_positions{};

  std::vector<std::size_t> shape{};  // of one example, unless that is a flat row
  std::size_t window = 0;  // to forecast: the features are the targets, in so many earlier rows
  std::string weights{};   // the column that weighs the rows
  bool has_decimal_commas = false;
  bool normalises = true;  // Unicode in labels, which format version 1 did not

  std::size_t inputs() const;  // the numbers in one example, after one-hot coding
  std::size_t outputs() const { return task == Task::classify ? classes.size() : targets.size(); }
  bool operator==(const Schema&) const = default;
};

std::string to_json(const Schema& schema);
Schema schema_from_json(std::string_view text);

}  // namespace tapegrad
