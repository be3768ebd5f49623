#include <cmath>
#include <csignal>
#include <numeric>

#include <sys/resource.h>
#include <unistd.h>

#include <tapegrad/core/files/file_io.hpp>
#include <tapegrad/core/files/npy.hpp>
#include <tapegrad/core/files/safetensors.hpp>

#include "support/catch.hpp"

namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;

const fs::path fixtures = TESTS_DIR "/fixtures/files";
const tg::Tensor half_floats({5}, {0, -1.5, INFINITY, 65504, 0x1p-24}, tg::f32);

tg::Tensor counting(double from, tg::Dtype dtype) {
  std::vector<double> values(24);
  std::iota(values.begin(), values.end(), from);
  return {{2, 3, 4}, values, dtype};
}

auto entries(const Scratch& folder) {
  return std::distance(fs::directory_iterator(folder.path), {});
}

std::string safetensors(const std::string& header, std::size_t data_bytes) {
  std::string size(8, '\0');
  for (std::size_t i = 0; i < 8; ++i) size[i] = static_cast<char>(header.size() >> (8 * i));
  return size + header + std::string(data_bytes, '\0');
}

std::string entry(const std::string& name, const std::string& shape, const std::string& range,
                  const std::string& dtype = "F32") {
  return fmt::format(R"("{}":{{"dtype":"{}","shape":{},"data_offsets":{}}})", name, dtype, shape,
                     range);
}

}  // namespace

TEST_CASE("a write goes through a link, keeps permissions and leaves no other file") {
  const Scratch folder;
  fs::create_symlink("model", folder / "link");
  tg::write_atomically(folder / "link", "first");
  fs::permissions(folder / "model", fs::perms{0662});
  tg::require_writable(folder / "link");
  tg::require_writable(folder / "new");
  tg::write_atomically(folder / "link", "second");
  CHECK(tg::read_file(folder / "model") == "second");
  CHECK(fs::status(folder / "model").permissions() == fs::perms{0662});
  CHECK(fs::is_symlink(folder / "link"));
  CHECK(entries(folder) == 2);
}

TEST_CASE("a write that runs out of space leaves the earlier file whole") {
  const Scratch folder;
  tg::write_atomically(folder / "model", "earlier");
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{100, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  std::string message;
  try {
    tg::write_atomically(folder / "model", std::string(1000, 'x'));
  } catch (const tg::RunError& error) {
    message = error.what();
  }
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  CHECK_THAT(message, Has("free some space"));
  CHECK(tg::read_file(folder / "model") == "earlier");
  CHECK(entries(folder) == 1);
}

TEST_CASE("pipes are written and read in place") {
  std::array<int, 2> ends{};
  REQUIRE(pipe(ends.data()) == 0);
  tg::write_atomically(fmt::format("/dev/fd/{}", ends[1]), "through");
  close(ends[1]);
  CHECK(tg::read_file(fmt::format("/dev/fd/{}", ends[0])) == "through");
  close(ends[0]);
}

TEST_CASE("bad paths are refused with the cause") {
  const Scratch folder;
  CHECK_THAT(error_of([&] { tg::require_writable(folder / "no/model"); }),
             Has("create its folder"));
  CHECK_THAT(error_of([&] { tg::require_writable(folder.path); }), Has("Is a directory"));
  CHECK_THAT(error_of([&] { tg::require_writable(""); }), Has("empty name"));
  CHECK_THAT(error_of([&] { tg::read_file(folder / "absent"); }), Has("absent': No such file"));
  CHECK_THAT(error_of([&] { tg::read_file(folder.path); }), Has("Is a directory"));
  fs::create_symlink("loop", folder / "loop");
  CHECK_THAT(error_of([&] { tg::require_writable(folder / "loop"); }), Has("cannot write"));
  if (geteuid() == 0) return;  // root can write anywhere
  fs::create_directory(folder / "locked");
  fs::permissions(folder / "locked", fs::perms{0555});
  CHECK_THAT(error_of([&] { tg::require_writable(folder / "locked/model"); }), Has("denied"));
}

TEST_CASE("PyTorch's safetensors load") {
  const tg::TensorFile file = tg::load_safetensors(fixtures / "torch.safetensors");
  CHECK(file.tensors == tg::StateDict{{"half", half_floats},
                                      {"brain", {{2}, {-1.5, 0x1p100}, tg::f32}},
                                      {"single", {{2, 3}, {0, 1, 2, 3, 4, 5}, tg::f32}},
                                      {"scalar", tg::Tensor(0.1)},
                                      {"empty", tg::Tensor::zeros({0, 4}, tg::f32)}});
  CHECK(file.metadata.at("format") == "pt");
}

TEST_CASE("safetensors round trip, aligned whatever the length of a name") {
  const Scratch folder;
  const tg::TensorFile file{{{std::string(GENERATE(range(0U, 8U)), 'a'), tg::Tensor(3, tg::f32)},
                             {"b\":{", tg::Tensor::zeros({0, 4})},
                             {"c", {{2}, {0.1, 7}}}},
                            {{"note", "[[[[é\\"}}};
  tg::save_safetensors(folder / "m", file);
  const std::string bytes = tg::read_file(folder / "m");
  CHECK(bytes[0] % 8 == 0);
  CHECK_THAT(bytes, Has("[0,16]"));  // the f64 data comes first
  CHECK(tg::parse_safetensors(bytes).tensors == file.tensors);
  CHECK(tg::parse_safetensors(bytes).metadata == file.metadata);
}

TEST_CASE("damaged safetensors are refused with the cause") {
  const auto error = [](const std::string& entries, std::size_t data_bytes) {
    return error_of([&] { tg::parse_safetensors(safetensors("{" + entries + "}", data_bytes)); });
  };
  const std::string w = entry("w", "[2]", "[0,8]");
  CHECK(error(w, 8) == "(no error)");  // its header is not padded
  CHECK_THAT(error(w, 7), Has("tensor 'w': the file is cut short"));
  CHECK_THAT(error(w, 9), Has("belong to no tensor"));
  CHECK_THAT(error(entry("w", "[3]", "[0,8]"), 8), Has("tensor 'w': shape [3] needs 12 bytes"));
  CHECK_THAT(error(w + "," + w, 8), Has("repeated"));
  CHECK_THAT(error(w + "," + entry("v", "[2]", "[4,12]"), 12), Has("tensor 'v': it starts at"));
  CHECK_THAT(error(entry("w", "[1]", "[4,8]"), 8), Has("a gap"));
  CHECK_THAT(error(entry("w", "[1]", "[0,8]", "C64"), 8), Has("tensor 'w': it holds C64"));
  CHECK_THAT(error(entry("w", "[-2]", "[0,8]"), 8), Has("whole numbers"));
  CHECK_THAT(error(entry("w", "[2]", "[8,0]"), 8), Has("[begin, end]"));
  CHECK_THAT(error(entry("w", "[4294967296,4294967296]", "[0,0]"), 0), Has("limit"));
  CHECK_THAT(error(entry("w", "[2000000000]", "[0,8000000000]"), 8), Has("cut short"));
  CHECK_THAT(error(R"("w":{"shape":[]})", 0), Has("tensor 'w': its entry needs"));
  CHECK_THAT(error(R"("__metadata__":{"a":1})", 0), Has("to strings"));
  CHECK_THAT(error("\"w\":" + std::string(100'000, '['), 0), Has("nested too deeply"));
  CHECK_THAT(error("\"\xff\":1", 0), Has("not valid JSON"));
  CHECK_THAT(error_of([] { tg::parse_safetensors("\xff\xff\xff\xff\xff\xff\xff\xff{}"); }),
             Has("limit of 32000000"));
  CHECK_THAT(error_of([] { tg::load_safetensors(fixtures / "f8.npy"); }),
             Has("f8.npy: not a safetensors file"));
}

TEST_CASE("what could not be loaded is not saved") {
  const Scratch folder;
  CHECK_THAT(error_of([&] { tg::save_safetensors(folder / "m", {{}, {{"a", "\xff"}}}); }),
             Has("UTF-8"));
  CHECK_THAT(error_of([&] { tg::save_safetensors(folder / "m", {{{"__metadata__", {}}}, {}}); }),
             Has("cannot be named"));
  CHECK(entries(folder) == 0);
}

TEST_CASE("NumPy's files load") {
  CHECK(tg::load_npy(fixtures / "f8.npy") == counting(0, tg::f64));
  CHECK(tg::load_npy(fixtures / "f4_big_endian_v2.npy") == counting(0, tg::f32));
  CHECK(tg::load_npy(fixtures / "u2_fortran_v3.npy") == counting(0, tg::f64));
  CHECK(tg::load_npy(fixtures / "i8_big_endian.npy") == counting(-12, tg::f64));
  CHECK(tg::load_npy(fixtures / "f2.npy") == half_floats);
  CHECK(tg::load_npy(fixtures / "bool_scalar.npy") == tg::Tensor(1));
}

TEST_CASE(".npy files are written as NumPy writes them") {
  const Scratch folder;
  tg::save_npy(folder / "a", counting(0, tg::f64));
  CHECK(tg::read_file(folder / "a") == tg::read_file(fixtures / "f8.npy"));
  for (const tg::Tensor& tensor : {half_floats, tg::Tensor(2), tg::Tensor::zeros({0, 4})}) {
    tg::save_npy(folder / "a", tensor);
    CHECK(tg::load_npy(folder / "a") == tensor);
  }
}

TEST_CASE("damaged .npy files are refused with the cause") {
  const std::string whole = tg::read_file(fixtures / "f8.npy");
  const auto error = [&](const std::string& from, const std::string& to) {
    return error_of(
        [&] { tg::parse_npy(std::string(whole).replace(whole.find(from), to.size(), to)); });
  };
  CHECK_THAT(error("\1\0"s, "\4"), Has("version is 4.0"));
  CHECK_THAT(error("shape", "shade"), Has("header is damaged"));
  CHECK_THAT(error("'<f8'", "[('a'"), Has("named fields"));
  CHECK_THAT(error("(2, 3, 4)", "(99999,99999)}"), Has("limit"));
  CHECK_THAT(error_of([] { tg::load_npy(fixtures / "complex.npy"); }), Has("holds '<c16'"));
  for (std::size_t size = 12; size < whole.size(); size += 7) {
    CHECK_THAT(error_of([&] { tg::parse_npy(whole.substr(0, size)); }), Has("cut short"));
  }
}

TEST_CASE("safetensors may hold whole numbers and booleans, as PyTorch's BatchNorm does") {
  const std::string header = "{" + entry("count", "[]", "[0,8]", "I64") + "," +
                             entry("mask", "[2]", "[8,10]", "BOOL") + "}";
  const std::string size = static_cast<char>(header.size()) + std::string(7, '\0');
  const tg::StateDict tensors =
      tg::parse_safetensors(size + header + "\xfe" + std::string(7, '\xff') + '\1' + '\0').tensors;
  CHECK(tensors.at("count") == tg::Tensor(-2.0));
  CHECK(tensors.at("mask") == tg::Tensor({2}, {1, 0}));
}
