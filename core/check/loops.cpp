#include <tapegrad/core/backward/basic_ops.hpp>
#include <tapegrad/core/check/loops.hpp>
#include <tapegrad/core/check/probe.hpp>
#include <tapegrad/core/loop/loop.hpp>
#include <tapegrad/core/sweep.hpp>

namespace tapegrad::detail {
namespace {

class LoopRun : Observer {
 public:
  LoopRun(const VarsFunction& f, const std::vector<Tensor>& point, bool is_plain)
      : is_plain_(is_plain) {
    const Tape tape;
    const Undo undo;
    const std::vector<Var> x(point.begin(), point.end());
    const Var y = f(x);
    if (!is_plain && !first_loop) return;
    results = {y.value()};
    for (const Var slope : grad(sum_to(weigh(y, Random(0).uniform(y.shape(), 0.5, 1.5)), {}), x))
      results.push_back(slope.value());
  }

  std::optional<Site> first_loop;
  std::vector<Tensor> results;  // the value, and then the gradients

 private:
  void recorded(Handle node, Site site) override {
    if (!first_loop && &Var(node).op() == &loop::loop_op) first_loop = site;
  }
  bool needs_steps() const override { return is_plain_; }
  bool is_plain_;
};

}  // namespace

std::optional<CheckReport::Culprit> compare_loops(const VarsFunction& f,
                                                  const std::vector<Tensor>& point) {
  const auto run = [&](bool is_plain) {
    const LoopRun done(f, point, is_plain);
    return std::pair(done.first_loop, done.results);
  };
  const auto [site, usual] = run(false);
  if (!site) return {};
  const std::vector<Tensor> plain = run(true).second;
  for (std::size_t i = 0; i < plain.size(); ++i) {
    const double allowed = 1e-6 * largest_in(plain[i]) + 1e-12;
    for (std::size_t j = 0; j < plain[i].size(); ++j) {
      if (!std::isfinite(plain[i][j]) || std::abs(usual[i][j] - plain[i][j]) <= allowed) continue;
      return {{"scan or iterate",
               *site,
               {i == 0 ? 0 : i - 1, j, i > 0, usual[i][j], plain[i][j]},
               "beside a plain loop's"}};
    }
  }
  return {};
}

}  // namespace tapegrad::detail
