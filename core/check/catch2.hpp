// For Catch2 2 or 3:  CHECK_THAT(tg::check_gradients(f, {x}), tg::GradientsAgree());
#pragma once

#if __has_include(<catch2/matchers/catch_matchers.hpp>)
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers.hpp>
#else
#include <catch2/catch.hpp>
namespace Catch::Matchers {
using Impl::MatcherBase;
}
#endif

#include <tapegrad/core/check/check.hpp>

namespace tapegrad {

struct GradientsAgree : Catch::Matchers::MatcherBase<CheckReport> {
  bool match(const CheckReport& report) const override {
    return report.passed && report.is_tested();
  }
  std::string describe() const override { return "\nwas expected to test something, and to pass"; }
};

}  // namespace tapegrad
