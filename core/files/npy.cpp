// The format: a magic word, a version, the header's size, a Python dict, then the array's bytes.
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <tapegrad/core/files/bytes.hpp>
#include <tapegrad/core/files/npy.hpp>

namespace tapegrad {
namespace {

constexpr std::string_view magic = "\x93NUMPY";

// {'descr': '<f8', 'fortran_order': False, 'shape': (2, 3), }, with its keys in any order.
struct Header {
  std::string descr;
  bool fortran_order;
  Shape shape;

  explicit Header(std::string text) {
    // Respelled as JSON. Python 2 put an L after long integers.
    std::erase_if(text, [](char c) { return c == ' ' || c == '\t' || c == '\n' || c == 'L'; });
    for (const auto& [python, json] : {std::pair<std::string_view, const char*>("'", "\""),
                                       {"(", "["},
                                       {")", "]"},
                                       {",]", "]"},
                                       {",}", "}"},
                                       {"True", "true"},
                                       {"False", "false"}}) {
      for (std::size_t at = 0; (at = text.find(python, at)) != std::string::npos;)
        text.replace(at, python.size(), json);
    }
    if (text.contains("\"descr\":["))
      fail("the .npy array has named fields; save a plain array of numbers");
    try {
      const auto fields = nlohmann::json::parse(text);
      descr = fields.at("descr"), fortran_order = fields.at("fortran_order");
      const auto& sizes = fields.at("shape").get_ref<const nlohmann::json::array_t&>();
      for (const auto& size : sizes)
        shape.push_back(size.get_ref<const nlohmann::json::number_unsigned_t&>());
    } catch (const nlohmann::json::exception&) {
      fail("the .npy header is damaged: it must give descr, fortran_order and shape");
    }
  }
};

Tensor read_elements(std::string_view descr, const Shape& shape, std::string bytes) {
  const std::string_view type = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
  const std::ptrdiff_t width = type.size() == 2 ? type[1] - '0' : 0;
  for (auto next = bytes.begin();
       descr.starts_with('>') && width > 1 && bytes.end() - next >= width; next += width)
    std::reverse(next, next + width);
  if (const auto tensor = detail::decode_as(type, shape, bytes)) return *tensor;
  fail("the .npy array holds '{}'; convert it with astype(float)", descr.substr(0, 20));
}

// Fortran order has the first axis fastest. Each transpose brings one more axis to the front.
Tensor from_fortran_order(Tensor tensor) {
  const Shape shape = tensor.shape();
  if (shape.size() == 0) return tensor;
  std::size_t block = shape.size();
  for (const std::size_t length : shape.to_vector()) {
    Tensor next = Tensor::empty(shape, tensor.dtype());
    with_type(tensor.dtype(), [&]<class T>(T) {
      const auto from = tensor.values<T>();
      const auto to = next.mutable_values<T>();
      for (std::size_t i = 0; i < from.size(); ++i) {
        const std::size_t within = i % block;
        to[i - within + within % length * (block / length) + within / length] = from[i];
      }
    });
    tensor = next;
    block /= length;
  }
  return tensor;
}

}  // namespace

Tensor parse_npy(std::string_view bytes) {
  if (bytes.size() < 12 || !bytes.starts_with(magic)) {
    fail("not a .npy file; save one array with numpy.save");
  }
  const unsigned major = static_cast<unsigned char>(bytes[6]);
  const unsigned minor = static_cast<unsigned char>(bytes[7]);
  if (major < 1 || major > 3 || minor != 0) {
    fail("the .npy version is {}.{}; only 1.0, 2.0 and 3.0 can be read", major, minor);
  }
  const std::size_t start = major == 1 ? 10 : 12;
  const std::size_t size = major == 1 ? detail::from_bytes<std::uint16_t>(&bytes[8])
                                      : detail::from_bytes<std::uint32_t>(&bytes[8]);
  if (size > bytes.size() - start) fail("the file is cut short inside its .npy header");
  const Header header(std::string(bytes.substr(start, std::min<std::size_t>(size, 10'000))));
  const Tensor tensor =
      read_elements(header.descr, header.shape, std::string(bytes.substr(start + size)));
  return header.fortran_order ? from_fortran_order(tensor) : tensor;
}

Tensor load_npy(const std::filesystem::path& path) { return detail::parse_file(path, parse_npy); }

void save_npy(const std::filesystem::path& path, const Tensor& tensor) {
  const Shape& shape = tensor.shape();
  std::string header = fmt::format("{{'descr': '<f{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                   size_of(tensor.dtype()), fmt::join(shape.to_vector(), ", "),
                                   shape.rank() == 1 ? "," : "");
  header.append(63 - (10 + header.size()) % 64, ' ') += '\n';  // aligns the data to 64 bytes
  std::string bytes = std::string(magic) + '\1' + '\0';
  bytes += detail::to_bytes(static_cast<std::uint16_t>(header.size())) + header;
  write_atomically(path, bytes += detail::bytes_of(tensor));
}

}  // namespace tapegrad
