// Runs one piece of code eagerly and compiled, in both precisions.
#pragma once

#include <functional>

#include <support/catch.hpp>
#include <support/close.hpp>

#include <tapegrad/core/plan/compile.hpp>

struct Mode {
  bool compiled;
  tg::Dtype dtype;

  std::string name() const { return fmt::format("{} {}", compiled ? "compiled" : "eager", dtype); }
  double tolerance() const { return dtype == tg::f32 ? 1e-5 : 1e-13; }

  std::vector<tg::Tensor> run(const std::function<std::vector<tg::Var>()>& body) const {
    if (compiled) return tg::compile(body, dtype)();
    const tg::Tape tape(dtype);
    std::vector<tg::Tensor> values;
    for (const tg::Var result : body()) values.push_back(result.value());
    return values;
  }
};
inline constexpr Mode all_modes[] = {
    {false, tg::f64}, {false, tg::f32}, {true, tg::f64}, {true, tg::f32}};

// In every mode, the results of `body` are the expected ones. One number stands for any shape.
inline void expect(const std::function<std::vector<tg::Var>()>& body,
                   const std::vector<tg::Tensor>& expected, tg::Site site = tg::Site::current()) {
  for (const Mode& mode : all_modes) {
    const std::vector<tg::Tensor> results = mode.run(body);
    REQUIRE(results.size() == expected.size());
    for (std::size_t i = 0; i < results.size(); ++i) {
      const tg::Tensor want = expected[i].shape().rank() > 0
                                  ? expected[i]
                                  : tg::Tensor::full(results[i].shape(), expected[i].item());
      INFO("line " << site.line() << ", " << mode.name() << ", result " << i << ": " << results[i]
                   << " should be " << want);
      CHECK(distance(results[i], want.to(mode.dtype)) <= mode.tolerance());
    }
  }
}

inline tg::Tensor list(const std::vector<double>& values) { return {{values.size()}, values}; }
inline std::vector<tg::Tensor> numbers(const std::vector<double>& values) {
  return std::vector<tg::Tensor>(values.begin(), values.end());
}
