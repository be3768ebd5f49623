// The executable form of a plan: lists of kernel calls with every address filled in.
#pragma once

#include <deque>
#include <memory>
#include <vector>

#include <tapegrad/core/kernels/call.hpp>
#include <tapegrad/core/plan/pacer.hpp>

namespace tapegrad::plan {

struct Program {
  // An address that moves with the tile: base + the tile's first row * bytes.
  struct Moving {
    std::byte** address;
    std::byte* base;
    std::size_t bytes;
  };
  // The address of a tile's term of a sum.
  struct Term {
    std::byte** address;
    std::size_t offset;
  };

  std::vector<Call> calls;
  std::vector<View> views;  // the calls' inputs
  std::vector<Moving> moving;
  std::vector<Term> terms;

  void run() const {
    for (const Call& call : calls) call();
  }
  void run_tile(std::size_t first_row, std::byte* sums);
};

// A program run for each tile of rows. Threads take chunks of tiles. Sums are added pairwise, in
// an order that depends on the number of tiles alone.
struct Loop {
  struct Chunk {
    std::size_t first_tile = 0, end_tile = 0;
    std::byte* sums = nullptr;  // a stack of blocks of partial sums; the first ends with the total
  };
  // Whichever chunks a thread takes, it has the same tile memory.
  struct Seat {
    Program full{}, ragged{};
  };
  Dtype dtype = f64;
  std::size_t extent = 0, tile = 0, sums_bytes = 0;
  const Pacer* pacer = nullptr;
  std::vector<Chunk> chunks{};
  std::vector<Seat> seats{};

  void run();

 private:
  void run_tiles(Seat& seat, std::size_t first, std::size_t end, std::byte* sums) const;
  void add_sums(std::byte* to, std::byte* from, std::size_t bytes) const;
};

}  // namespace tapegrad::plan
