// The format: a magic word, a version, the header's size, a Python dict, then the array's bytes.
#include <charconv>

#include <fmt/ranges.h>

#include <tapegrad/core/files/bytes.hpp>
#include <tapegrad/core/files/npy.hpp>

namespace tapegrad {
namespace {

constexpr std::string_view magic = "\x93NUMPY";

// Reads {'descr': '<f8', 'fortran_order': False, 'shape': (2, 3), }, with its keys in any order.
class Header {
 public:
  std::string_view descr;
  std::optional<bool> fortran_order;
  std::optional<Shape> shape;

  explicit Header(std::string_view text) : rest_(text) {
    expect("{");
    list("}", [&] { entry(); });
    if (descr.empty() || !fortran_order || !shape) damaged();
  }

 private:
  [[noreturn]] static void damaged() {
    fail("the .npy header is damaged: it must give descr, fortran_order and shape");
  }
  bool accept(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\n"), rest_.size()));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }
  void expect(std::string_view token) {
    if (!accept(token)) damaged();
  }
  template <class Item>
  void list(std::string_view closer, Item item) {
    while (!accept(closer)) {
      item();
      if (!accept(",")) return expect(closer);
    }
  }
  std::string_view string() {
    const std::string_view quote = accept("\"") ? "\"" : (expect("'"), "'");
    const std::string_view text = rest_.substr(0, rest_.find(quote));
    rest_.remove_prefix(text.size());
    expect(quote);
    return text;
  }
  std::size_t number() {
    std::size_t value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error != std::errc{}) damaged();
    rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
    accept("L");  // Python 2's long integers
    return value;
  }
  void entry() {
    const std::string_view key = string();
    expect(":");
    if (key == "descr") {
      if (accept("[")) fail("the .npy array has named fields; save a plain array of numbers");
      descr = string();
    } else if (key == "fortran_order") {
      fortran_order = accept("True");
      if (!*fortran_order) expect("False");
    } else if (key == "shape") {
      shape.emplace();
      expect("(");
      list(")", [&] { shape->push_back(number()); });
    } else {
      damaged();
    }
  }

  std::string_view rest_;
};

Tensor read_elements(std::string_view descr, const Shape& shape, std::string bytes) {
  const std::string_view type = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
  const std::ptrdiff_t width = type.size() == 2 ? type[1] - '0' : 0;
  for (auto next = bytes.begin(); descr[0] == '>' && width > 1 && bytes.end() - next >= width;
       next += width)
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
  const Header header(bytes.substr(start, size));
  const Tensor tensor =
      read_elements(header.descr, *header.shape, std::string(bytes.substr(start + size)));
  return *header.fortran_order ? from_fortran_order(tensor) : tensor;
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
