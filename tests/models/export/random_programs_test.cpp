#include <tapegrad/models/tools/export/export.hpp>

#include "c_program.hpp"
#include "support/close.hpp"
#include "support/differential.hpp"

using tg::Tensor;
using tg::Var;
using namespace tg::testing;

namespace {

// A program's eager results; and again with its inputs and weights shaken by a rounding error,
// which shows how much the program magnifies one.
struct Expected {
  std::uint64_t seed;
  double rounding;
  std::size_t kinks = 0;
  std::vector<Tensor> values{}, shaken{};
};

// Returns nothing if the program's tensors are too large for the stack.
std::optional<Expected> add_program(Driver& driver, std::uint64_t seed) {
  const tg::Dtype dtype = seed % 2 ? tg::f32 : tg::f64;
  const RandomProgram program(seed, {.dtype = dtype, .opaque = false});
  tg::Random random(seed);
  std::array<Tensor, 2> x = program.draw_inputs(random);
  const std::string name = fmt::format("program{}", seed);
  try {
    driver.headers += tg::export_c(
        name, [&](Var a, Var b) { return results_of(program(a, b)); }, {x[0].shape(), x[1].shape()},
        dtype);
  } catch (const tg::Error& error) {
    CAPTURE(seed);
    CHECK_THAT(error.what(), Has("bytes of stack"));
    return {};
  }

  Expected expected{seed, dtype == tg::f32 ? 1e-6 : 1e-14};
  const auto run = [&](std::vector<Tensor>& values) {
    const tg::Tape tape(dtype);
    const Recorded recorded = program(x[0], x[1]);
    expected.kinks = recorded.kinks.size();
    for (const Var result : results_of(recorded)) values.push_back(result.value());
  };
  const auto shaken = [&](const Tensor& t) {
    return moved(t, expected.rounding, random.uniform(t.shape(), -1, 1));
  };
  run(expected.values);
  driver.call(name, {x[0], x[1]}, expected.values);
  for (const tg::Parameter& weight : program.weights()) weight.set(shaken(weight.value()));
  for (Tensor& input : x) input = shaken(input);
  run(expected.shaken);
  return expected;
}

// False if a kink came out on its other side, after which nothing is comparable.
bool compare(const Expected& expected, std::string_view& bytes) {
  CAPTURE(expected.seed);
  CHECK(take(bytes, {}).item() == 0);
  bool comparable = true;
  for (std::size_t i = 0; i < expected.values.size(); ++i) {
    const Tensor &eager = expected.values[i], exported = take(bytes, eager.shape());
    if (!comparable) continue;
    CAPTURE(i, expected.kinks, eager, exported);
    const double tolerance = 200 * expected.rounding + 20 * distance(expected.shaken[i], eager);
    CHECK(distance(exported, eager) <= std::min(tolerance, 0.5));
    comparable = i >= expected.kinks || same_signs(exported, eager);
  }
  return comparable;
}

}  // namespace

TEST_CASE("random programs run alike eager and exported") {
  constexpr std::uint64_t batch = 100;  // programs to one run of the compiler
  const std::uint64_t first = setting("TAPEGRAD_FIRST_PROGRAM", 0),
                      count = setting("TAPEGRAD_PROGRAMS", batch), end = first + count;
  std::uint64_t finished = 0;
  for (std::uint64_t start = first; start < end; start += batch) {
    Driver driver;
    std::vector<Expected> programs;
    for (std::uint64_t seed = start; seed < std::min(start + batch, end); ++seed) {
      if (auto expected = add_program(driver, seed)) programs.push_back(std::move(*expected));
    }
    const std::string output = driver.run(as_c);
    std::string_view bytes = output;
    for (const Expected& expected : programs) finished += compare(expected, bytes);
  }
  CHECK(count - finished <= 1 + count / 20);
}
