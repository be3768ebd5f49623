// The format: 8 bytes that give the header's size, a JSON header, then the tensors' bytes.
#include <nlohmann/json.hpp>

#include <tapegrad/core/files/bytes.hpp>
#include <tapegrad/core/files/safetensors.hpp>

namespace tapegrad {
namespace {

using nlohmann::json;
constexpr const char* metadata_key = "__metadata__";

// The upper half of a float.
struct BrainFloat {
  std::uint16_t bits;
  explicit operator float() const { return std::bit_cast<float>(std::uint32_t{bits} << 16); }
};

struct Entry {
  std::string name, dtype;
  Shape shape;
  std::pair<std::size_t, std::size_t> range;
};

void require_header_size(std::size_t size) {
  if (size <= max_safetensors_header) return;
  fail("a safetensors header of {} bytes passes the limit of {}", size, max_safetensors_header);
}

// The format forbids repeated keys, which a JSON parser merges, so the text's keys are counted
// first. The same pass refuses deep nesting before any memory is spent on it.
json parse_header(std::string_view text) {
  std::size_t keys = 0;
  bool in_string = false;
  for (std::size_t i = 0, depth = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') in_string = !in_string;
    if (c == '\\') ++i;
    if (in_string) continue;
    if (c == ':') ++keys;
    if (c == '}' || c == ']') --depth;
    if ((c == '{' || c == '[') && ++depth > 3) fail("the safetensors header is nested too deeply");
  }
  json header = json::parse(text, nullptr, false);
  if (!header.is_object() || text.contains('\0')) {
    fail("the safetensors header is not valid JSON; the file is damaged");
  }
  for (const json& value : header) keys -= 1 + (value.is_object() ? value.size() : 0);
  if (keys != 0) fail("the safetensors header has a repeated or misplaced key");
  return header;
}

std::vector<std::size_t> sizes(const json& entry, const char* key) {
  const json& list = entry.at(key);
  if (!list.is_array() ||
      !std::all_of(list.begin(), list.end(), std::mem_fn(&json::is_number_unsigned))) {
    fail("its {} is not a list of whole numbers from 0 up", key);
  }
  return list;
}

Entry read_entry(const std::string& name, const json& entry) {
  const std::vector<std::size_t> range = sizes(entry, "data_offsets");
  if (range.size() != 2 || range[0] > range[1]) fail("its data_offsets is not [begin, end]");
  return {name, entry.at("dtype"), sizes(entry, "shape"), {range[0], range[1]}};
}

Tensor read_tensor(const Entry& entry, std::string_view bytes) {
  static const std::map<std::string, const char*> in_numpy{
      {"F16", "f2"}, {"F32", "f4"}, {"F64", "f8"}, {"I8", "i1"},  {"I16", "i2"}, {"I32", "i4"},
      {"I64", "i8"}, {"U8", "u1"},  {"U16", "u2"}, {"U32", "u4"}, {"U64", "u8"}, {"BOOL", "b1"}};
  if (entry.dtype == "BF16") return detail::decode<BrainFloat, float>(entry.shape, bytes);
  if (!in_numpy.contains(entry.dtype))
    fail("it holds {}; save it as F16, BF16, F32 or F64", entry.dtype);
  return *detail::decode_as(in_numpy.at(entry.dtype), entry.shape, bytes);
}

template <class Action>
void naming(const std::string& tensor, Action action) {
  try {
    action();
  } catch (const RunError&) {
    throw;
  } catch (const Error& error) {
    fail("tensor '{}': {}", tensor, error.what());
  } catch (const json::exception&) {
    fail("tensor '{}': its entry needs a dtype, a shape and data_offsets", tensor);
  }
}

}  // namespace

TensorFile parse_safetensors(std::string_view bytes) {
  if (bytes.size() < 9 || bytes[8] != '{') {
    fail(
        "not a safetensors file, such as `tapegrad train --out` or PyTorch's safetensors package "
        "writes");
  }
  const auto header_size = detail::from_bytes<std::uint64_t>(&bytes[0]);
  require_header_size(header_size);
  if (header_size > bytes.size() - 8) fail("the file is cut short inside its safetensors header");
  const json header = parse_header(bytes.substr(8, header_size));
  const std::string_view data = bytes.substr(8 + header_size);

  TensorFile file;
  std::vector<Entry> entries;
  for (const auto& item : header.items()) {
    const json& value = item.value();
    if (item.key() != metadata_key) {
      naming(item.key(), [&] { entries.push_back(read_entry(item.key(), value)); });
    } else if (value.is_object() &&
               std::all_of(value.begin(), value.end(), std::mem_fn(&json::is_string))) {
      value.get_to(file.metadata);
    } else if (!value.is_null()) {
      fail("the safetensors {} must map names to strings", metadata_key);
    }
  }

  // The ranges must tile the data, with no gap and no overlap.
  std::ranges::sort(entries, {}, &Entry::range);
  std::size_t used = 0;
  for (const Entry& entry : entries) {
    naming(entry.name, [&] {
      const auto [begin, end] = entry.range;
      if (begin != used) fail("it starts at byte {}, not {}: a gap or an overlap", begin, used);
      if (end > data.size()) fail("the file is cut short by {} bytes or more", end - data.size());
      file.tensors[entry.name] = read_tensor(entry, data.substr(begin, end - begin));
      used = end;
    });
  }
  if (used != data.size()) fail("the last {} bytes belong to no tensor", data.size() - used);
  return file;
}

TensorFile load_safetensors(const std::filesystem::path& path) {
  return detail::parse_file(path, parse_safetensors);
}

void save_safetensors(const std::filesystem::path& path, const TensorFile& file) {
  if (file.tensors.contains(metadata_key)) fail("a tensor cannot be named {}", metadata_key);
  json header = json::object();
  if (!file.metadata.empty()) header[metadata_key] = file.metadata;
  std::string data;
  for (const Dtype dtype : {f64, f32}) {  // the widest first, so that every tensor is aligned
    for (const auto& [name, tensor] : file.tensors) {
      if (tensor.dtype() != dtype) continue;
      const std::size_t begin = data.size();
      data += detail::bytes_of(tensor);
      header[name] = {{"dtype", dtype == f32 ? "F32" : "F64"},
                      {"shape", tensor.shape().to_vector()},
                      {"data_offsets", {begin, data.size()}}};
    }
  }
  std::string text;
  try {
    text = header.dump();
  } catch (const json::exception&) {
    fail("cannot save '{}': tensor names and metadata must be valid UTF-8", path.string());
  }
  text.resize((text.size() + 7) / 8 * 8, ' ');
  require_header_size(text.size());
  write_atomically(path, detail::to_bytes<std::uint64_t>(text.size()) + text + data);
}

}  // namespace tapegrad
