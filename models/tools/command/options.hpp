#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>

#include <tapegrad/models/kit/tables/table.hpp>

namespace tapegrad::command {

// The command line, as typed.
struct Options {
  std::string subject;  // a model's name, or a saved model
  std::string data, target, ignore, task, weights, keep, categorical;
  Dialect dialect;
  std::map<std::string, std::string> settings;
  std::string out, resume, report, name;
  std::size_t folds = 5, repeats = 1, threads = 0, window = 0;
  bool json = false;
  // explain and graph
  std::string format = "text";
  std::size_t row = 1;
  bool values = false, as_coded = false, backward = false, plan = false;
};

// Each returns the exit status.
using Verb = int (*)(const Options&);
int list(const Options& options);
int train(const Options& options);
int cv(const Options& options);
int tune(const Options& options);
int predict(const Options& options);
int eval(const Options& options);
int check(const Options& options);
int export_header(const Options& options);
int explain(const Options& options);
int graph(const Options& options);

// Returns no verb if there is nothing more to do, as after --help. Bad usage throws an Error.
Verb parse_arguments(int argc, char** argv, Options& options);

}  // namespace tapegrad::command
