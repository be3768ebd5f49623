#include <charconv>

#include <CLI/CLI.hpp>

#include <tapegrad/config.hpp>
#include <tapegrad/models/kit/model_file.hpp>
#include <tapegrad/models/tools/command/console.hpp>
#include <tapegrad/models/tools/command/options.hpp>

namespace tapegrad::command {
namespace {

class Parser {
 public:
  explicit Parser(Options& options) : options_(options) {
    app_.set_version_flag("--version", fmt::format("tapegrad {}", version));
    app_.require_subcommand(0, 1);
    app_.footer(
        "Examples:\n"
        "  tapegrad cv seeds\n"
        "  tapegrad train mlp --data my.csv --out m.safetensors\n"
        "  tapegrad predict m.safetensors --data new.csv\n"
        "Each verb has its own --help. Exit status: 0 done, 1 failed, 2 bad usage or input.");

    verb("list", list, "List the model files", "list");
    verb("train", train, "Train a model",
         "train mlp --data my.csv --target species --out m.safetensors");
    takes_model();
    add("--out", options.out, "Save the model to this file");
    add("--resume", options.resume, "Continue from this saved model, up to --epochs in all");
    takes_report();
    verb("cv", cv, "Cross-validate a model", "cv mlp --data my.csv --repeats 3");
    takes_model();
    takes_folds();
    verb("tune", tune, "Pick hidden sizes, lambda and rate by cross-validation",
         "tune mlp --data my.csv --out best.safetensors");
    takes_model();
    takes_folds();
    add("--out", options.out, "Train the best settings on all rows, and save that model");
    verb("predict", predict, "Print a saved model's predictions as CSV",
         "predict m.safetensors --data new.csv > predictions.csv");
    takes_saved_model();
    add("--data", options.data, "The table; it need not have the target")->required();
    takes_dialect();
    verb("eval", eval, "Score a saved model on labelled rows",
         "eval m.safetensors --data test.csv");
    takes_saved_model();
    add("--data", options.data, "The table")->required();
    takes_dialect();
    verb("export", export_header, "Write a saved model as one C header that needs only libm",
         "export m.safetensors --out model.h");
    takes_saved_model();
    add("--out", options.out, "Write the header to this file, not to standard output");
    add("--name", options.name, "The prefix of its C names (the stem of --out, or model)");
    verb("check", check, "Check a model's gradients against differences and hand formulas",
         "check xor --hidden 3,3 --activation logistic");
    takes_model();
    verb("explain", explain, "Print the forward and backward pass as formulas",
         "explain xor --values --row 2");
    takes_formulas();
    add("--format", options.format, "How to write them (text)")
        ->check(CLI::IsMember({"text", "markdown", "latex"}));
    current_->add_flag("--values", options.values,
                       "Walk through one row: each value, each gradient, and the update");
    add_count("--row", options.row, "The row to walk through, from 1; implies --values", 1);
    current_->get_option("--row")->each([&options](const std::string&) { options.values = true; });
    verb("graph", graph, "Print a picture of the model in Graphviz's DOT",
         "graph seeds --backward | dot -Tsvg > seeds.svg");
    takes_formulas();
    current_->add_flag("--plan", options.plan, "Draw the compiled training step")
        ->excludes(current_->add_flag("--backward", options.backward, "Add the backward pass"));
  }

  Verb parse(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::Success& request) {
      app_.exit(request);
      return nullptr;
    } catch (const CLI::ExtrasError&) {
      const auto verbs = app_.get_subcommands();
      const std::string word = app_.remaining(true).at(0);
      if (verbs.empty()) fail("'{}' is not a verb\n\n{}", word, app_.help());
      fail("{0} does not take '{1}'{2}; see tapegrad {0} --help", verbs[0]->get_name(), word,
           word.starts_with('-') ? "" : " (a table goes after --data)");
    } catch (const CLI::ParseError& error) {
      fail("{}; see --help", error.what());
    }
    if (!chosen_) fail("name a verb\n\n{}", app_.help());
    return chosen_;
  }

 private:
  void verb(const char* name, Verb action, const char* summary, const char* example) {
    current_ = app_.add_subcommand(name, summary);
    current_->footer(fmt::format("Example:\n  tapegrad {}", example));
    current_->callback([this, action] { chosen_ = action; });
    current_->add_flag("--json", options_.json, "Print the result as one JSON object");
    add_count("--threads", options_.threads, "Threads to use; by default, every core", 0);
  }

  CLI::Option* add(const std::string& name, std::string& value, const std::string& help) {
    const auto not_empty = [](const std::string& text) {
      return text.empty() ? "it is empty" : "";
    };
    return current_->add_option(name, value, help)->check(not_empty);
  }
  CLI::Option* add_count(const std::string& name, std::size_t& value, const std::string& help,
                         std::size_t least) {
    const auto store = [&value, name, least](const std::string& text) {
      const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
      if (error != std::errc{} || end != text.data() + text.size() || value < least ||
          value > 1'000'000)
        fail("{}: '{}' is not a whole number from {} to 1000000", name, text, least);
    };
    return current_->add_option_function<std::string>(name, store, help)->type_name("N");
  }

  void takes_saved_model() {
    add("FILE", options_.subject, "A model saved by train --out")->required();
  }
  void takes_report() {
    add("--report", options_.report, "Write charts of the run to this HTML file");
  }
  void takes_formulas() {
    takes_model();
    current_->add_flag("--as-coded", options_.as_coded,
                       "Examples as rows (x W), not as a textbook's columns (W x)");
  }
  void takes_folds() {
    add_count("--folds", options_.folds, "Number of folds (5)", 2);
    add_count("--repeats", options_.repeats, "Times to repeat them, with new splits (1)", 1);
    takes_report();
  }

  void takes_dialect() {
    const std::string group = "How the table is written, where it does not show";
    Dialect& dialect = options_.dialect;
    add("--encoding", dialect.encoding, "Such as windows-1252 or UTF-16 (UTF-8)")->group(group);
    const auto header = [&](const char* name, bool value, const char* help) {
      return current_->add_flag_callback(
                         name, [&dialect, value] { dialect.header = value; }, help)
          ->group(group);
    };
    header("--header", true, "The first row holds names")
        ->excludes(header("--no-header", false, "The first row holds values"));
    const auto store = [&dialect](const std::string& mark) {
      dialect.decimal = mark == "point" ? '.' : ',';
    };
    current_->add_option_function<std::string>("--decimal", store, "The decimal mark")
        ->check(CLI::IsMember({"point", "comma"}))
        ->group(group);
    add("--dates", dialect.dates, "The format of dates, such as %d/%m/%Y")->group(group);
  }

  void takes_model() {
    add("MODEL", options_.subject, "A name from `tapegrad list`")->required();
    const std::string table = "The table",
                      recipe = "Training (each model file has its own defaults)";
    add("--data", options_.data,
        "A CSV or similar file; x.npy,y.npy; a .safetensors file with x and y; or one of the "
        "model's own data sets")
        ->group(table);
    add("--target", options_.target,
        "Name or number, from 1; several for regression (the last column)")
        ->group(table);
    add("--task", options_.task, "By default, text or at most 20 whole numbers are classes")
        ->check(CLI::IsMember({"classify", "regress"}))
        ->group(table);
    add("--ignore", options_.ignore, "Columns to leave out, by name or number")->group(table);
    add("--keep", options_.keep, "Columns to use, though they look like identifiers")->group(table);
    add("--categorical", options_.categorical,
        "Columns of labels, though they look like numbers or dates")
        ->group(table);
    add("--weights", options_.weights, "A column that gives each row's weight in training")
        ->group(table);
    add_count("--window", options_.window, "For a forecast: how many earlier rows it sees", 1)
        ->group(table);
    takes_dialect();
    for (const Recipe::Setting& setting : Recipe{}.settings()) {
      const auto store = [this, name = setting.name](const std::string& value) {
        Recipe{}.set(name, value);  // a bad value is reported before any file is read
        options_.settings[name] = value;
      };
      current_->add_option_function<std::string>("--" + setting.name, store, setting.help)
          ->type_name("")
          ->group(recipe);
    }
    // Every model's own settings are flags, and the model that is chosen refuses the others'.
    std::map<std::string, std::string> own;
    for (const ModelFile* file : model_files()) {
      for (const Recipe::Own& each : file->recipe.own) {
        std::string& help = own[each.name];
        help += fmt::format("{}{}: {} ({})", help.empty() ? "" : "\n", file->name, each.help,
                            each.value);
      }
    }
    for (const auto& [name, help] : own) {
      if (current_->get_option_no_throw("--" + name))
        fail("a model file has a setting '{}', which is a flag already; rename it", name);
      const auto store = [this, name](const std::string& value) {
        options_.settings[name] = value;
      };
      current_->add_option_function<std::string>("--" + name, store, help)
          ->type_name("")
          ->group("Settings of single models");
    }
  }

  Options& options_;
  CLI::App app_{"Trains, checks and explains small neural networks.", "tapegrad"};
  CLI::App* current_ = nullptr;
  Verb chosen_ = nullptr;
};

}  // namespace

Verb parse_arguments(int argc, char** argv, Options& options) {
  return Parser(options).parse(argc, argv);
}

}  // namespace tapegrad::command
