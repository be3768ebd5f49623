#include <tapegrad/tapegrad.hpp>

#include "c_program.hpp"
#include "support/close.hpp"
#include "support/layer_cases.hpp"
#include "support/loops.hpp"

using tg::Arg;
using tg::Tensor;
using tg::Var;

namespace {

struct Bent {
  static constexpr auto name = "bent */";
  template <class V>
  static V value(V x) {
    [[maybe_unused]] const V unused = x * 3;
    return where(x > 0 && !isnan(x), (sqrt(x * x + 1) - 1) / 2 + x, x / 4);
  }
  static Var vjp(Var g, Var /*y*/, Var x) {
    return g * where(x > 0.0, x / (2 * sqrt(x * x + 1)) + 1, 0.25);
  }
};
const tg::NamedActivation bent{"bent", [](Arg x) { return tg::elementwise<Bent>(x); }};

struct Sorted {
  static constexpr auto name = "sorted";
  static tg::Shape shape(tg::Shape x) { return x; }
  template <class T>
  static void kernel(tg::Array<T> y, tg::Array<const T> x) {
    std::partial_sort_copy(x.begin(), x.end(), y.begin(), y.end());
  }
  static Var vjp(Var g, Var /*y*/, Var /*x*/) { return g; }
};

struct StraightThrough {
  static constexpr auto name = "straight_through";
  static Var forward(Var x) { return floor(x); }
  static Var vjp(Var g, Var /*y*/, Var /*x*/) { return g; }
};

// A column far from zero, a constant one, categories, dates, and missing values.
tg::Dataset awkward_table(const tg::TableOptions& options) {
  tg::Random random(1);
  std::string text = "when,far,fixed,colour,gappy,u,v,kind\n";
  for (int row = 0; row < 60; ++row) {
    const double a = random.uniform(), b = random.uniform();
    text += row % 11 ? fmt::format("2024-03-{:02} {:02}:30,", row / 3 + 1, row * 7 % 24) : ",";
    text += fmt::format("{},7,{},{},{},{},{}\n", 1e9 + a, std::array{"red", "blue", ""}[row % 3],
                        row % 7 ? fmt::to_string(b) : "NA", 500 + 90 * a, a * b,
                        a < 0.3   ? "low"
                        : a < 0.7 ? "mid"
                                  : "high");
  }
  return make_dataset(tg::parse_table(text, "awkward"), options);
}

}  // namespace

TEST_CASE("exported models agree with the library on every row, as C and as C++") {
  const tg::Dataset classes = awkward_table({}),
                    numbers = awkward_table({.target = "u,v", .ignore = "kind"});
  Driver driver;
  std::vector<std::pair<tg::Model, Tensor>> cases;
  for (const char* dtype : {"f32", "f64"}) {
    const auto add = [&](const char* file, const tg::Dataset& data, tg::Overrides settings = {}) {
      settings.insert({{"dtype", dtype}, {"epochs", "20"}});
      const std::string name = fmt::format("m{}", cases.size());
      const tg::Model& model = cases.emplace_back(tg::train(file, data, settings), data.x).first;
      driver.headers += export_c(name, model);
      driver.feed(data.x);
      driver.blocks += fmt::format(
          "for (int row = 0; row < {1}; ++row) {{ double x[M{0}_INPUTS], y[M{0}_OUTPUTS] = {{0}};\n"
          "for (i = 0; i < M{0}_INPUTS; ++i) x[i] = get();\nput(m{0}_predict(x, y));\n"
          "for (i = 0; i < M{0}_OUTPUTS; ++i) put(y[i]);\n}}\n",
          cases.size() - 1, data.x.shape()[0]);
    };
    add("perceptron", tg::model_file("perceptron").dataset("or"));
    add("xor", tg::model_file("xor").dataset(), {{"hidden", "3,3"}, {"epochs", "500"}});
    add("seeds", classes);
    add("mlp", classes, {{"dropout", "0.2"}});
    add("mlp", classes, {{"activation", "bent"}, {"hidden", "9,5"}});
    add("mlp", numbers, {{"activation", "gelu"}});
    if (std::filesystem::exists(data_file("seeds_dataset.txt")))
      add("seeds", tg::model_file("seeds").dataset());
  }
  for (const std::string& each : {driver.run(as_c + " -O2"), driver.run(as_cpp)}) {
    std::string_view bytes = each;
    for (const auto& [model, x] : cases) {
      const Tensor outputs = model.outputs(x), predicted = model.predict(x);
      for (std::uint32_t row = 0; row < x.shape()[0]; ++row) {
        CAPTURE(model.file().name, model.recipe().dtype, row);
        CHECK(take(bytes, {}).item() ==
              (model.schema().task == tg::Task::classify ? predicted[row] : 0));
        CHECK(distance(take(bytes, {1, model.output_count()}), outputs.take({&row, 1}), 0.1) <
              (model.recipe().dtype == tg::f32 ? 1e-5 : 1e-13));
      }
    }
  }
}

TEST_CASE("functions export with their gradients, exact constants and checked indices") {
  const Tensor x({2}, {0.5, -1.25}), awkward({5}, {0.1, 1 / 3.0, 5e-324, -HUGE_VAL, NAN});
  const auto slope = [](Var a, Var /*unused*/) {
    const Var y = sum(a * a * tg::composed<StraightThrough>(Arg(a)));
    return std::array{y, grad(y, a)};
  };
  const auto constants = [&](Var) { return Var(awkward); };
  const auto pick = [&](Var index) { return tg::gather(x, 0, index); };
  Driver driver;
  driver.headers =
      tg::export_c("slope", slope, {{2}, {2}}) + tg::export_c("doubles", constants, {{2}}) +
      tg::export_c("floats", constants, {{2}}, tg::f32) + tg::export_c("pick", pick, {{1}});
  driver.call("slope", {x, x}, {Tensor(), x});
  driver.call("doubles", {x}, {awkward});
  driver.call("floats", {x.to(tg::f32)}, {awkward});
  const std::array<double, 5> indices{1, 2, -1, 0.5, NAN};
  for (const double index : indices) driver.call("pick", {Tensor(index)}, {Tensor()});

  const std::string output = driver.run(as_c);
  std::string_view bytes = output;
  // y = sum(a^2 floor(a)), with the slope 2 a floor(a) + a^2.
  CHECK(take(bytes, {4}).to_vector() == std::vector{0.0, -3.125, 0.25, 6.5625});
  for (const tg::Dtype dtype : {tg::f64, tg::f32}) {
    CHECK(take(bytes, {}).item() == 0);
    CHECK(distance(take(bytes, {5}), awkward.to(dtype)) == 0);
  }
  CHECK(take(bytes, {2}).to_vector() == std::vector{0.0, -1.25});
  for (std::size_t i = 1; i < indices.size(); ++i) CHECK(take(bytes, {2})[0] == -1);
}

TEST_CASE("a slice of an argument keeps its elements when it is reshaped") {
  const auto column = [](Var x) { return reshape(select(x, 1, 1), {2, 2}); };
  Driver driver;
  driver.headers = tg::export_c("column", column, {{4, 2}});
  driver.call("column", {tg::arange(8).reshape({4, 2})}, {Tensor::zeros({2, 2})});
  const std::string output = driver.run(as_c);
  std::string_view bytes = output;
  CHECK(take(bytes, {5}).to_vector() == std::vector{0.0, 1.0, 3.0, 5.0, 7.0});
}

TEST_CASE("export refuses what C cannot do") {
  const auto refusal = [](auto function, const std::string& name = "f") {
    return error_of([&] { tg::export_c(name, function, {{3}}); });
  };
  const tg::Parameter state(Tensor::zeros({3}));
  CHECK_THAT(refusal([](Var x) { return tg::opaque<Sorted>(Arg(x)); }), Has("'sorted' is opaque"));
  CHECK_THAT(refusal([&](Var x) { return state.assign(x), x; }), Has("keeps no state"));
  CHECK_THAT(refusal([](Var x) { return sum(x) > 0.0 ? x : -x; }), Has("where("));
  CHECK_THAT(refusal([](Var x) { return sum(sin(broadcast_to(x, {1 << 20, 3}))); }), Has("stack"));
  CHECK_THAT(refusal([](Var x) { return x; }, "2 fast"), Has("try model_2_fast"));
}

TEST_CASE("odd names survive, and headers share a program") {
  const std::vector<std::string> odd{
      "say \"hi\"", "back\\",   "*/ x /*", "what?\?/",
      "two\nlines", "größe\t7", "%s {0}",  std::string("\xff\x01") + "23"};
  tg::Dataset data = make_dataset(tg::Random(1).normal({8, 8}),
                                  Tensor({8}, {0, 1, 2, 3, 4, 5, 6, 7}), tg::Task::classify);
  data.schema.classes = odd;
  std::string expected;
  for (std::size_t i = 0; i < odd.size(); ++i)
    data.schema.features[i].name = odd[i], expected += odd[i] + '|' + odd[i] + '|';
  const Scratch folder;
  const tg::Model coded = tg::train("mlp", awkward_table({}), {{"epochs", "1"}});
  tg::write_atomically(folder / "a.h", export_c("a", tg::train("mlp", data, {{"epochs", "1"}})));
  tg::write_atomically(folder / "b.h", export_c("b", coded));
  const std::string includes = "#include \"a.h\"\n#include \"b.h\"\n#include \"a.h\"\n";
  tg::write_atomically(folder / "other.c", includes + R"(
int overflow(void) { double x[A_INPUTS] = {HUGE_VAL}, y[A_OUTPUTS]; return a_predict(x, y); }
)");
  tg::write_atomically(folder / "main.c", includes + R"(#include <stdio.h>
int overflow(void);
int main(void) {
  for (int i = 0; i < A_CLASSES; ++i) printf("%s|%s|", a_input_name(i), a_class_name(i));
  for (int i = 0; i < B_INPUTS; ++i) printf("%s ", b_input_name(i));
  printf("%d%s", overflow(), a_class_name(-1));
}
)");
  CHECK_THAT(run_c(folder, as_c, "main.c other.c"),
             Has(expected + "when (seconds since 1970) far ") &&
                 Has(" colour=blue colour=red gappy u v -1"));
}

TEST_CASE("classifiers compile for an AVR, with prefixes that differ only in case") {
  const Scratch folder;
  const auto header = [](const char* name, const char* activation, const char* dtype,
                         const char* ignore) {
    return export_c(
        name,
        tg::train(
            "mlp", awkward_table({.ignore = ignore}),
            {{"epochs", "1"}, {"hidden", "3"}, {"activation", activation}, {"dtype", dtype}}));
  };
  tg::write_atomically(folder / "main.c", header("net", "gelu", "f32", "") +
                                              header("Net", "softplus", "f32", "u") +
                                              header("nEt", "elu", "f64", "u,v") + R"(
int main(void) {
  double x[NET_INPUTS] = {0}, y[NET_OUTPUTS];
  if (NET_INPUTS != 8 || Net_INPUTS != 7 || nEt_INPUTS != 6) return 1;
  return net_predict(x, y) < 0 || Net_predict(x, y) < 0 || nEt_predict(x, y) < 0;
}
)");
  run_c(folder, as_c);
  if (shell("command -v avr-gcc").status != 0)
    return fmt::print("SKIPPED: classifiers compile for an AVR (needs avr-gcc)\n");
  for (const char* compiler : {"avr-gcc -std=c99", "avr-g++ -x c++ -std=c++11"}) {
    const Ran ran =
        shell(fmt::format("{} -mmcu=atmega2560 -Os -Wall -Wextra -Werror main.c -lm", compiler),
              folder.path);
    INFO(ran.err.substr(0, 3000));
    CHECK(ran.status == 0);
  }
}

TEST_CASE("the maths that an AVR lacks agrees with libm") {
  std::vector<double> points{0, 1e-20, -1e-9, 0.999, 1, 800, -800, HUGE_VAL, -HUGE_VAL, NAN};
  for (int i = -60; i <= 60; ++i) points.push_back(i / 7.0);
  const Tensor x({points.size()}, points);
  const auto all = [](Var a) { return std::array{log1p(a), expm1(a), erf(a), erfc(a)}; };
  Driver driver;
  driver.headers = "#include <math.h>\n#define __AVR__\n" + tg::export_c("all", all, {x.shape()});
  driver.call("all", {x}, {x, x, x, x});
  REQUIRE_THAT(driver.headers, Has("tapegrad_erf"));
  const std::string output = driver.run(as_c);
  std::string_view bytes = output;
  take(bytes, {});
  for (const auto exact :
       std::array<double (*)(double), 4>{std::log1p, std::expm1, std::erf, std::erfc}) {
    for (const double point : points) {
      const double given = take(bytes, {}).item(), wanted = exact(point);
      CAPTURE(point, given, wanted);
      CHECK((std::isnan(wanted) ? std::isnan(given)
                                : given == wanted || std::abs(given / wanted - 1) < 1e-7));
    }
  }
}

TEST_CASE("the export verb names its header and spares its input") {
  const Scratch folder;
  const auto run = [&](const char* command) { return shell(command, folder.path); };
  REQUIRE(run("tapegrad train xor --epochs 5 --out m.safetensors").status == 0);
  const std::string saved = tg::read_file(folder / "m.safetensors");
  CHECK_THAT(run("tapegrad export m.safetensors").out, Has("int model_predict("));
  CHECK_THAT(run("tapegrad export m.safetensors --name gate").out, Has("int gate_predict("));
  CHECK(run("tapegrad export m.safetensors --out my-gate.h").out.empty());
  CHECK_THAT(tg::read_file(folder / "my-gate.h"), Has("int my_gate_predict("));
  CHECK(run("tapegrad export m.safetensors --name 'a b'").status == 2);
  CHECK_THAT(run("tapegrad export m.safetensors --out ./m.safetensors").err, Has("overwrite"));
  CHECK(tg::read_file(folder / "m.safetensors") == saved);
}

TEST_CASE("loops are exported as loops, with their derivatives") {
  Driver driver;
  std::vector<Tensor> expected;
  for (const tg::testing::LoopCase& each : tg::testing::loop_cases()) {
    const std::vector<Tensor> point = each.draw();
    const tg::Tape tape;
    std::vector<Tensor> results;
    for (const Var y : each.derivatives({point[0], point[1]}, false)) results.push_back(y.value());
    results.resize(5);
    const auto f = [&](Var a, Var b) {
      const std::vector<Var> all = each.derivatives({a, b}, true);
      return std::vector(all.begin(), all.begin() + 5);
    };
    const std::string name = tg::c_identifier(each.name);
    driver.headers += tg::export_c(name, f, {each.first, each.second});
    driver.call(name, point, results);
    expected.emplace_back(0.0);
    expected.append_range(results);
  }
  const std::string output = driver.run(as_c);
  std::string_view bytes = output;
  for (const Tensor& want : expected) CHECK(distance(take(bytes, want.shape()), want, 1) < 1e-11);

  const auto halve = [](Var x) { return tg::iterate([](Var h) { return h / 2; }, x, 10'000'000); };
  CHECK(tg::export_c("halve", halve, {tg::Shape{3}}).size() < 3000);
}

TEST_CASE("exported layers give PyTorch's values") {
  Driver driver;
  const auto cases = tg::testing::layer_cases();
  for (const tg::testing::LayerCase& each : cases) {
    each.layer->load_state_dict(each.group("before."));
    const Tensor x = each.expected.at("x");
    const auto f = [&](Var in) {
      const Var y = (*each.layer)(in);
      return std::vector{y, grad(sum(sin(y)), in)};
    };
    driver.headers += tg::export_c(each.name, f, {x.shape()});
    driver.call(each.name, {x}, {each.expected.at("y"), x});
  }
  const std::string output = driver.run(as_c);
  std::string_view bytes = output;
  for (const tg::testing::LayerCase& each : cases) {
    CAPTURE(each.name);
    CHECK(take(bytes, {}).item() == 0);
    const Tensor x = each.expected.at("x"), y = take(bytes, each.expected.at("y").shape()),
                 dx = take(bytes, x.shape());
    const bool has_modes = each.name.ends_with("batch_norm");
    CHECK(distance(y, has_modes ? each.layer->predict(x) : each.expected.at("y"), 1) < 1e-12);
    if (!has_modes) CHECK(distance(dx, each.expected.at("dx"), 1) < 1e-12);
  }
}
