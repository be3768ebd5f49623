#include <tapegrad/core/files/file_io.hpp>
#include <tapegrad/models/tools/command/console.hpp>
#include <tapegrad/models/tools/command/inputs.hpp>
#include <tapegrad/models/tools/command/json.hpp>
#include <tapegrad/models/tools/export/export.hpp>

namespace tapegrad::command {

int export_header(const Options& options) {
  const Model model = Model::load(options.subject);
  Options paths = options;
  paths.data = options.subject;  // the input that --out must spare
  require_safe_outputs(paths, model.file());

  const bool is_stream = stream_named(options.out, 1) >= 0;
  const std::string stem = is_stream ? "" : std::filesystem::path(options.out).stem();
  const std::string name = !options.name.empty() ? options.name
                           : stem.empty()        ? "model"
                                                 : c_identifier(stem);
  const std::string header = export_c(name, model);
  if (options.out.empty()) {
    print(options.json ? dump({{"name", name}, {"header", header}}) : header);
    return 0;
  }
  write_atomically(options.out, header);
  if (!is_stream) notice(fmt::format("Wrote {}; call {}_predict", options.out, name));
  if (options.json) print(dump({{"name", name}, {"out", options.out}}));
  return 0;
}

}  // namespace tapegrad::command
