// Ops that pick elements by a fixed pattern. Names and arguments are PyTorch's.
#pragma once

#include <tapegrad/core/tape.hpp>

namespace tapegrad {

// start, start + step, ... short of `end`.
Tensor arange(double start, double end, double step = 1);
inline Tensor arange(double end) { return arange(0, end); }

// Zeroes each matrix above, or below, a diagonal: the main one, or so many to its right.
Var tril(Arg x, int diagonal = 0);
Var triu(Arg x, int diagonal = 0);

// The positions along an axis in reverse.
Var flip(Arg x, int axis = 0);

// Parts of this size along an axis; the last may be shorter.
std::vector<Var> split(Arg x, std::int64_t size, int axis = 0);

// A new last axis, with 1 at each class and 0 elsewhere.
Var one_hot(Arg classes, std::size_t count);

namespace detail {
Mask is_on_or_below(const char* op, const Arg& x, double diagonal);
}

}  // namespace tapegrad
