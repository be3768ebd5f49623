// Ops that rearrange elements. An axis may be negative, to count from the last.
#pragma once

#include <limits>

#include <tapegrad/core/backward/basic_ops.hpp>

namespace tapegrad {

extern const Op transpose_op, swap_op, slice_op, embed_op, concat_op, gather_op, scatter_op;

// Swaps the last two axes.
Var transpose(Arg x);

// Axis i of the result is axis order[i] of x.
Var permute(Arg x, const std::vector<int>& order);

inline Var flatten(Arg x) { return reshape(x, {x.size()}); }

// Python's x[start:stop:step] along one axis.
Var slice(Arg x, int axis, std::int64_t start,
          std::int64_t stop = std::numeric_limits<std::int64_t>::max(), std::int64_t step = 1);

// One position along an axis, which is dropped; and all of them.
Var select(Arg x, int axis, std::int64_t index);
std::vector<Var> unbind(Arg x, int axis = 0);

// Inserts, or drops, an axis of size 1.
Var unsqueeze(Arg x, int axis);
Var squeeze(Arg x, int axis);

// Joins along an existing axis, or along a new one.
Var concat(const std::vector<Var>& parts, int axis = 0, Site site = Site::current());
Var stack(const std::vector<Var>& parts, int axis = 0, Site site = Site::current());

// For axis 1 of a matrix: y[i][j] = x[i][index[i][j]]. Indices are whole numbers, checked for
// range.
Var gather(Arg x, int axis, Arg index);

// The positions along an axis that a vector of indices gives: rows of an embedding, for axis 0.
Var index_select(Arg x, int axis, Arg index);

namespace detail {
// Adds to a sum that may still be Var{}, with no node for that zero.
inline void add_to(Var& sum, Var part) { sum = sum.is_recorded() ? sum + part : part; }
// Positions along an axis, repeated to the shape that `gather` takes.
Var index_along(Var positions, std::size_t axis, const Shape& shape);
std::uint32_t checked_axis(const char* op, const Arg& x, int axis, std::size_t rank);
void require_exact_indices(const char* op, const Arg& x, std::size_t count);
}  // namespace detail

}  // namespace tapegrad
