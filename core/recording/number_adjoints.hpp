// The adjoints of a sweep on plain numbers. They lie in pages, and only a page that the sweep has
// reached and not yet finished takes memory, so a long tape needs few of them at a time.
#pragma once

#include <bit>
#include <memory>
#include <optional>
#include <vector>

#include <tapegrad/core/recording/node.hpp>

namespace tapegrad {

class NumberAdjoints {
 public:
  static constexpr std::size_t page_size = 512;
  // The adjoint of a node that nothing has reached. No sum of parts is -0, since it starts from +0.
  static constexpr double unreached = -0.0;
  static bool is_reached(double adjoint) {
    return std::bit_cast<std::uint64_t>(adjoint) != std::bit_cast<std::uint64_t>(unreached);
  }
  static double plus(double adjoint, double part) { return (adjoint + 0.0) + part; }

  // Forgets the sweep before. This one will reach no node after `last`.
  void start(Index last);
  // What a rule adds to. It is two pointers, which stay in registers.
  struct Sums {
    const std::uintptr_t* origins;
    NumberAdjoints* owner;
    TAPEGRAD_INLINE void add(std::size_t node, double part) const {
      std::uintptr_t origin = origins[node / page_size];
      if (!TAPEGRAD_USUALLY(origin != closed)) origin = owner->open(node / page_size);
      double& sum = *address(origin, node);
      sum = plus(sum, part);
    }
  };
  Sums sums() { return {origins_.data(), this}; }
  double of(std::size_t node) const {
    const std::uintptr_t origin = node <= last_ ? origins_[node / page_size] : closed;
    return origin == closed ? unreached : *address(origin, node);
  }

  // The adjoints of the nodes from `first` to before `end`.
  struct Page {
    std::size_t first, end;
    double* adjoints;
  };
  // The latest page that has been reached, and has not had its turn. The page that was last
  // returned is given up, unless it starts at or below `kept`.
  std::optional<Page> next_page(Index kept);

 private:
  // A page's origin is where node 0 would be if the page went back that far, so it is never odd.
  static constexpr std::uintptr_t closed = 1;
  static double* address(std::uintptr_t origin, std::size_t node) {
    return std::bit_cast<double*>(origin + node * sizeof(double));
  }
  std::uintptr_t open(std::size_t page);
  void close(std::size_t page);

  std::size_t last_ = 0;
  std::vector<std::uintptr_t> origins_;
  std::vector<std::size_t> waiting_;  // a heap of the open pages that have not had their turn
  std::vector<std::size_t> finished_;
  std::vector<double*> spare_;
  struct alignas(64) Memory {
    double adjoints[page_size];
  };
  std::vector<std::unique_ptr<Memory>> memory_;
};

}  // namespace tapegrad
