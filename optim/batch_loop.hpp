#pragma once

#include <tapegrad/core/plan/replay.hpp>
#include <tapegrad/optim/examples.hpp>

namespace tapegrad {

// Runs a body, whose first result is a loss, on one batch of examples after another.
class BatchLoop {
 public:
  BatchLoop(const Examples& examples, std::size_t batch, bool unchecked)
      : examples_(examples), batch_(batch), unchecked_(unchecked) {}

  // Even an unchecked loop records afresh here, since anything may have changed since the last
  // call. Returns the sum over the batches of loss times rows.
  double run(std::span<const std::uint32_t> rows, Body body) {
    const std::size_t whole = rows.size() / batch_ * batch_;
    const double total = replay(whole_batches_, rows.first(whole), batch_, body);
    return total + replay(last_batch_, rows.subspan(whole), rows.size() - whole, body);
  }

 private:
  static void prefetch(const Tensor& table, std::span<const std::uint32_t> rows) {
    const std::size_t bytes = table.size() / table.shape()[0] * size_of(table.dtype());
    if (bytes == 0) return;
    for (const std::uint32_t row : rows) {
      const char* const first = static_cast<const char*>(table.data()) + row * bytes;
      for (std::size_t at = 0; at < bytes + 63; at += 64)
        fetch_ahead(first + std::min(at, bytes - 1), 0);
    }
  }

  double replay(Replay& step, std::span<const std::uint32_t> rows, std::size_t batch, Body body) {
    const Dtype dtype = examples_.x.dtype();
    // A small step would spend much of its time waiting for the shuffled rows of a large table.
    const std::size_t bytes = examples_.x.size() * size_of(dtype);
    const bool fetches_ahead = bytes > 1 << 20 && bytes / examples_.x.shape()[0] * batch <= 8192;
    double total = 0;
    for (const std::uint32_t* next = rows.data(); next != rows.data() + rows.size();
         next += batch) {
      const bool is_first = next == rows.data();
      if (fetches_ahead && next + batch != rows.data() + rows.size())
        prefetch(examples_.x, {next + batch, batch}), prefetch(examples_.y, {next + batch, batch});
      if (!unchecked_ || is_first || !step.run_again(next)) {
        const Tensor* weights = examples_.weights ? &*examples_.weights : nullptr;
        const std::array all{Argument{&examples_.x, next, batch},
                             Argument{&examples_.y, next, batch}, Argument{weights, next, batch}};
        const Arguments arguments(all.data(), weights ? 3 : 2);
        if (unchecked_ && is_first) step.record_for_loop(dtype, arguments, body);
        step.run(dtype, arguments, body, unchecked_);
      }
      total += step.number(0);
    }
    return total * static_cast<double>(batch);
  }

  const Examples& examples_;
  std::size_t batch_;
  bool unchecked_;
  Replay whole_batches_, last_batch_;
};

}  // namespace tapegrad
