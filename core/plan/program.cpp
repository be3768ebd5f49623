#include <tapegrad/core/backward/basic_ops.hpp>
#include <tapegrad/core/plan/program.hpp>
#include <tapegrad/core/support/threads.hpp>

namespace tapegrad::plan {

void Program::run_tile(std::size_t first_row, std::byte* sums) {
  for (const Moving& each : moving) *each.address = each.base + first_row * each.bytes;
  for (const Term& each : terms) *each.address = sums + each.offset;
  for (Call& call : calls) {
    call.first_row = first_row;
    call();
  }
}

void Loop::add_sums(std::byte* to, std::byte* from, std::size_t bytes) const {
  if (bytes == 0) return;
  const Shape shape{bytes / size_of(dtype)};
  const std::array terms{View::of(to, shape, dtype), View::of(from, shape, dtype)};
  Call call{.in = terms, .out = terms[0]};
  Elementwise<Add, Arg, Arg>::op.kernels.prepare(call, dtype);
  call();
}

void Loop::run_tiles(Seat& seat, std::size_t first, std::size_t end, std::byte* sums) const {
  if (end - first == 1)
    return (end * tile <= extent ? seat.full : seat.ragged).run_tile(first * tile, sums);
  const std::size_t middle = (first + end + 1) / 2;
  run_tiles(seat, first, middle, sums);
  run_tiles(seat, middle, end, sums + sums_bytes);
  add_sums(sums, sums + sums_bytes, sums_bytes);
}

void Loop::run() {
  const auto share = [&](std::size_t count, const auto& task) {
    if (count > 1 && pacer->use_threads()) return parallel_for_seats(count, task);
    for (std::size_t i = 0; i < count; ++i) task(i, 0);
  };
  share(chunks.size(), [&](std::size_t i, std::size_t seat) {
    run_tiles(seats[seat], chunks[i].first_tile, chunks[i].end_tile, chunks[i].sums);
  });
  constexpr std::size_t piece = 32 << 10;
  share(chunks.size() > 1 ? (sums_bytes + piece - 1) / piece : 0, [&](std::size_t p, std::size_t) {
    const std::size_t at = p * piece, bytes = std::min(piece, sums_bytes - at);
    for (std::size_t gap = 1; gap < chunks.size(); gap *= 2) {
      for (std::size_t i = 0; i + gap < chunks.size(); i += 2 * gap)
        add_sums(chunks[i].sums + at, chunks[i + gap].sums + at, bytes);
    }
  });
}

}  // namespace tapegrad::plan
