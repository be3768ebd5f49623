#pragma once

#include <tapegrad/core/plan/replay.hpp>
#include <tapegrad/core/recording/observer.hpp>
#include <tapegrad/optim/examples.hpp>

namespace tapegrad {

// Runs a body, whose first result is a loss, on one batch of examples after another.
class BatchLoop {
 public:
  BatchLoop(const Examples& examples, std::size_t batch, Dtype dtype)
      : examples_(examples), batch_(batch), dtype_(dtype) {}

  // Records afresh, since anything may have changed since the last call. Returns the sum over the
  // batches of loss times rows.
  double run(std::span<const std::uint32_t> rows, Body body) {
    const std::size_t whole = rows.size() / batch_ * batch_;
    const double total = replay(whole_batches_, rows.first(whole), batch_, body);
    return total + replay(last_batch_, rows.subspan(whole), rows.size() - whole, body);
  }

 private:
  double replay(PlanCache& plans, std::span<const std::uint32_t> rows, std::size_t batch,
                Body body) {
    if (rows.empty()) return 0;
    const auto arguments = [&](const std::uint32_t* first) {
      return std::array{Argument{&examples_.x, first, batch}, Argument{&examples_.y, first, batch}};
    };
    const std::uint32_t *next = rows.data(), *const end = next + rows.size();
    double total = 0;
    if (Observer::any_needs_values()) {
      for (; next != end; next += batch)
        total += PlanCache::run_eagerly(dtype_, arguments(next), body)[0].item();
    } else {
      Plan& plan = plans.record_for_loop(dtype_, arguments(next), body);
      for (; next != end; next += batch) {
        plan.argument(0).rows = plan.argument(1).rows = next;
        plan.run();
        total += plan.number(0);
      }
    }
    return total * static_cast<double>(batch);
  }

  const Examples& examples_;
  std::size_t batch_;
  Dtype dtype_;
  PlanCache whole_batches_, last_batch_;
};

}  // namespace tapegrad
