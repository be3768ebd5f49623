#include <tapegrad/core/kernels/pack.hpp>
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

void Loop::add_sums(std::byte* to, const std::byte* from) const {
  with_type(dtype, [&]<class T>(T) {
    auto* total = reinterpret_cast<T*>(to);
    const auto* term = reinterpret_cast<const T*>(from);
    for (std::size_t i = 0, size = sums_bytes / sizeof(T); i < size; i += Pack<T>::lanes) {
      (Pack<T>::load(total + i) + Pack<T>::load(term + i)).store(total + i);
    }
  });
}

void Loop::run_tiles(Chunk& chunk, std::size_t first, std::size_t end, std::byte* sums) const {
  if (end - first == 1)
    return (end * tile <= extent ? chunk.full : chunk.ragged).run_tile(first * tile, sums);
  const std::size_t middle = (first + end + 1) / 2;
  run_tiles(chunk, first, middle, sums);
  run_tiles(chunk, middle, end, sums + sums_bytes);
  add_sums(sums, sums + sums_bytes);
}

void Loop::run() {
  const auto run_chunk = [&](std::size_t i) {
    run_tiles(chunks[i], chunks[i].first_tile, chunks[i].end_tile, chunks[i].sums);
  };
  if (chunks.size() > 1 && pacer->use_threads()) {
    parallel_for(chunks.size(), run_chunk);
  } else {
    for (std::size_t i = 0; i < chunks.size(); ++i) run_chunk(i);
  }
  for (std::size_t gap = 1; gap < chunks.size(); gap *= 2) {
    for (std::size_t i = 0; i + gap < chunks.size(); i += 2 * gap)
      add_sums(chunks[i].sums, chunks[i + gap].sums);
  }
}

}  // namespace tapegrad::plan
