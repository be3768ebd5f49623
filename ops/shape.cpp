#include <algorithm>
#include <map>
#include <numeric>

#include <tapegrad/core/kernels/copy.hpp>
#include <tapegrad/core/tensor/random.hpp>
#include <tapegrad/ops/shape.hpp>

namespace tapegrad {

using detail::add_to, detail::checked_axis;

std::uint32_t detail::checked_axis(const char* op, const Arg& x, int axis, std::size_t rank) {
  const int count = static_cast<int>(rank);
  if (axis < -count || axis >= count) {
    fail_at(site_of(x), "{}: shape {} has no axis {}", op, x.shape(), axis);
  }
  return static_cast<std::uint32_t>(axis < 0 ? axis + count : axis);
}

static bool has_exact_indices(std::size_t count) {
  return current_tape().dtype == f64 || count <= 1 << 24;
}

void detail::require_exact_indices(const char* op, const Arg& x, std::size_t count) {
  if (has_exact_indices(count)) return;
  fail_at(site_of(x), "{}: float32 cannot tell {} positions apart, only 2^24; use float64", op,
          count);
}

constinit const Op transpose_op{
    "transpose",
    Kind::transpose,
    [](std::size_t, Var g, Var) { return transpose(g); },
    {.prepare = prepare_transpose, .is_view = [](const Shape& from, const Shape& to, Dtype dtype) {
       return (from.cols() == 1 || to.cols() == 1) && same_layout(from, to, dtype);
     }}};

Var transpose(Arg x) {
  const Shape from = x.shape();
  const std::size_t rank = from.rank();
  if (rank < 2) return identity(x);
  Shape shape;
  for (std::size_t i = 0; i < rank; ++i) shape.push_back(from[i + 2 < rank ? i : 2 * rank - 3 - i]);
  return record(transpose_op, {x}, shape);
}

// Swapping the middle axes of four moves whole rows.
constinit const Op swap_op{
    "swap_axes",
    Kind::layout,
    [](std::size_t, Var g, Var y) { return record(swap_op, {g}, y.input(0).shape(), Along{1}); },
    {.prepare = prepare_swap, .is_view = [](const Shape& from, const Shape&, Dtype) {
       return from[1] == 1 || from[2] == 1;
     }}};

// Brings each axis forward in turn, by swapping it with all that it has to pass.
Var permute(Arg x, const std::vector<int>& order) {
  const Caller caller(x);
  const Shape from = x.shape();
  std::vector<std::size_t> wanted(order.size()), axes(from.rank());
  std::ranges::iota(axes, 0);
  for (std::size_t i = 0; i < order.size(); ++i)
    wanted[i] = checked_axis("permute", x, order[i], from.rank());
  if (!std::ranges::is_permutation(wanted, axes)) {
    fail_at(site_of(x), "permute: the order must name each axis of {} once", from);
  }
  Shape shape;
  Var moved = x;
  for (auto target = axes.begin(); const std::size_t axis : wanted) {
    shape.push_back(from[axis]);
    const auto place = std::ranges::find(axes, axis);
    const auto size = [&](auto first, auto last) {
      return std::accumulate(first, last, std::size_t{1},
                             [&](std::size_t n, std::size_t i) { return n * from[i]; });
    };
    const std::size_t before = size(axes.begin(), target), passed = size(target, place),
                      after = size(place + 1, axes.end());
    if (place != target) {
      moved = after == 1 ? transpose(reshape(moved, {before, passed, from[axis]}))
                         : record(swap_op, {reshape(moved, {before, passed, from[axis], after})},
                                  {before, from[axis], passed, after}, Along{1});
    }
    std::rotate(target++, place, place + 1);
  }
  return reshape(moved, shape);
}

// A single number may stand for a vector of one, as the slice of a vector or as a part to be
// joined.
static std::size_t length_of(const Shape& part, std::size_t axis) {
  return part.rank() == 0 ? 1 : part[axis];
}
static Var joined(const std::vector<Var>& parts, const Shape& like, std::uint32_t axis, Site site);

// Slices with steps are added into zeros at their positions, all those of one axis at once.
static Var join_strided(Op::Parts slices, const Shape& whole) {
  std::map<std::uint32_t, std::pair<std::vector<Var>, std::vector<double>>> by_axis;
  for (const auto& [slice, g] : slices) {
    const auto [axis, start, step] = slice.settings().as<SliceRange>();
    auto& [gradients, positions] = by_axis[axis];
    gradients.push_back(g);
    for (std::size_t i = 0, count = g.shape()[axis]; i < count; ++i)
      positions.push_back(static_cast<double>(start + i * step));
  }
  Var total;
  for (const auto& [axis, each] : by_axis) {
    const Var g = concat(each.first, static_cast<int>(axis));
    const Var index =
        detail::index_along(Tensor({each.second.size()}, each.second), axis, g.shape());
    add_to(total, record(scatter_op, {g, index}, whole, Along{axis}));
  }
  return total;
}

// Slices that do not overlap are laid side by side, with zeros between them, in one tensor.
static Var join_slices(Op::Parts slices, FunctionRef<bool(Var)> /*is_needed*/) {
  const Shape whole = slices[0].first.input(0).shape();
  std::map<std::array<std::size_t, 3>, Var> by_place;  // axis, start and size
  std::vector<std::pair<Var, Var>> strided;
  Var total;
  for (const auto& [slice, g] : slices) {
    const auto range = slice.settings().as<SliceRange>();
    if (range.step == 1 && slices.size() > 1) {
      add_to(by_place[{range.axis, range.start, length_of(g.shape(), range.axis)}], g);
    } else if (slices.size() > 4 && has_exact_indices(whole[range.axis])) {
      strided.emplace_back(slice, g);
    } else {
      add_to(total, slice_op.vjp(0, g, slice));
    }
  }
  if (!strided.empty()) add_to(total, join_strided(strided, whole));
  while (!by_place.empty()) {
    const std::size_t axis = by_place.begin()->first[0];
    std::vector<Var> parts;
    std::size_t end = 0;
    const auto fill_to = [&](std::size_t start) {
      if (start > end) parts.push_back(broadcast_to(0, whole.with(axis, start - end)));
    };
    for (auto next = by_place.begin(); next != by_place.end() && next->first[0] == axis;
         next = by_place.lower_bound({axis, end, 0})) {
      fill_to(next->first[1]);
      parts.push_back(next->second);
      end = next->first[1] + next->first[2];
      by_place.erase(next);
    }
    fill_to(whole[axis]);
    add_to(total, joined(parts, whole, static_cast<std::uint32_t>(axis), {}));
  }
  return total;
}

// Taking positions out, and putting them back among zeros, are each other's derivative.
constinit const Op slice_op{"slice",
                            Kind::layout,
                            [](std::size_t, Var g, Var y) {
                              return record(embed_op, {g}, y.input(0).shape(), y.settings());
                            },
                            {.prepare = prepare_slice, .algebra = Algebra::slice},
                            nullptr,
                            nullptr,
                            join_slices};
constinit const Op embed_op{"embed",
                            Kind::layout,
                            [](std::size_t, Var g, Var y) {
                              return record(slice_op, {g}, y.input(0).shape(), y.settings());
                            },
                            {.prepare = prepare_embed}};

Var slice(Arg x, int axis, std::int64_t start, std::int64_t stop, std::int64_t step) {
  const Shape shape = x.shape();
  const std::uint32_t along = checked_axis("slice", x, axis, shape.rank());
  if (step < 1) fail_at(site_of(x), "slice: the step is {}, and must be positive", step);
  const auto size = static_cast<std::int64_t>(shape[along]);
  const auto position = [&](std::int64_t i) {
    return std::clamp<std::int64_t>(i < 0 ? i + size : i, 0, size);
  };
  step = std::min(step, size + 1);
  const std::int64_t count =
      (std::max<std::int64_t>(position(stop) - position(start), 0) + step - 1) / step;
  return record(slice_op, {x}, shape.with(along, static_cast<std::size_t>(count)),
                SliceRange{along, static_cast<std::uint32_t>(position(start)),
                           static_cast<std::uint32_t>(step)});
}

// The position is within the vector. Scalar code reads many, so they have a short way.
TAPEGRAD_INLINE static Var element(const Arg& vector, std::int64_t index) {
  const Recording& tape = current_tape();
  const auto position = static_cast<Index>(index);
  if (vector.serial() != tape.serial || !detail::cursor.can_go_short())
    return record(slice_op, {vector}, Node::scalar_shape, SliceRange{.start = position});
  const double* values = tape.nodes[vector.index()].detail->value.as<double>();
  return detail::cursor.push(slice_op, vector.index(), Node::element_at + position,
                             tape.shapes_only ? 0 : values[position]);
}

Var Var::operator[](std::int64_t index) const {
  if (!holds_number()) {
    const Shape& all = node().shape();
    if (all.rank() == 1 && static_cast<std::size_t>(index) < all.cols())
      return element(*this, index);
  }
  return select(*this, 0, index);
}

Var select(Arg x, int axis, std::int64_t index) {
  const Shape shape = x.shape();
  const auto size = static_cast<std::int64_t>(shape[checked_axis("select", x, axis, shape.rank())]);
  if (index < -size || index >= size) {
    fail_at(site_of(x), "select: index {} is outside axis {} of shape {}", index, axis, shape);
  }
  if (index < 0) index += size;
  if (shape.rank() == 1) return element(x, index);
  return squeeze({slice(x, axis, index, index + 1), x.site}, axis);
}

std::vector<Var> unbind(Arg x, int axis) {
  const Shape shape = x.shape();
  const auto size = static_cast<std::int64_t>(shape[checked_axis("unbind", x, axis, shape.rank())]);
  std::vector<Var> parts(static_cast<std::size_t>(size));
  for (std::int64_t i = 0; Var& part : parts)
    part = shape.rank() == 1 ? element(x, i++) : select(x, axis, i++);
  return parts;
}

Var unsqueeze(Arg x, int axis) {
  const Shape from = x.shape();
  const std::size_t place = checked_axis("unsqueeze", x, axis, from.rank() + 1);
  Shape shape;
  for (std::size_t i = 0; i <= from.rank(); ++i)
    shape.push_back(i == place ? 1 : from[i - (i > place)]);
  return record(reshape_op, {x}, shape);
}

Var squeeze(Arg x, int axis) {
  const Shape from = x.shape();
  const std::size_t place = checked_axis("squeeze", x, axis, from.rank());
  if (from[place] != 1) fail_at(site_of(x), "squeeze: axis {} of {} is not of size 1", axis, from);
  return record(reshape_op, {x}, from.without(place));
}

struct Joined {
  std::uint32_t axis, each;  // the parts' size along the axis, or 0 if they differ
  std::size_t id;            // then, a hash of their sizes
};

// Each part gets its own slice of the gradient.
constinit const Op concat_op{
    "concat",
    Kind::layout,
    [](std::size_t wrt, Var g, Var y) {
      const auto sizes = y.settings().as<Joined>();
      // The sweep asks for the parts in order, so the count goes on from where it last stood.
      static thread_local std::array<std::size_t, 3> latest;
      auto& [id, part, offset] = latest;
      if (id != sizes.id || part > wrt) latest = {sizes.id, 0, 0};
      for (; sizes.each == 0 && part < wrt; ++part)
        offset += length_of(y.input(part).shape(), sizes.axis);
      const std::size_t start = sizes.each == 0 ? offset : wrt * sizes.each;
      return record(slice_op, {g}, y.input(wrt).shape(),
                    SliceRange{sizes.axis, static_cast<std::uint32_t>(start)});
    },
    {.prepare = prepare_concat}};

// The parts have the shape of `like`, but for their lengths along the axis.
static Var joined(const std::vector<Var>& parts, const Shape& like, std::uint32_t axis, Site site) {
  static thread_local std::vector<Arg> inputs;
  inputs.clear();
  std::size_t total = 0, each = length_of(parts[0].shape(), axis), id = 0;
  for (const Var& part : parts) {
    inputs.emplace_back(part, site);
    const std::size_t length = part.holds_number() ? 1 : length_of(part.shape(), axis);
    if (length != each) each = 0;
    total += length;
  }
  for (std::size_t i = 0; each == 0 && i < parts.size(); ++i)
    id = Random(id, length_of(parts[i].shape(), axis)).next();
  return record(concat_op, inputs, like.with(axis, total),
                Joined{axis, static_cast<std::uint32_t>(each), id});
}

Var concat(const std::vector<Var>& parts, int axis, Site site) {
  if (parts.empty()) fail_at(site, "concat: there is nothing to join");
  const Shape first = parts[0].shape();
  const std::uint32_t along = checked_axis("concat", {parts[0], site}, axis, first.rank());
  for (const Var& part : parts) {
    const Shape shape = part.shape();
    if (shape.rank() != first.rank() || shape.with(along, first[along]) != first) {
      fail_at(site_of({part, site}), "concat: shapes {} and {} must agree on all axes but {}",
              first, shape, axis);
    }
  }
  return joined(parts, first, along, site);
}

Var stack(const std::vector<Var>& parts, int axis, Site site) {
  if (!parts.empty() && std::ranges::all_of(parts, &Var::holds_number))
    return joined(parts, {1}, checked_axis("stack", {parts[0], site}, axis, 1), site);
  std::vector<Var> slabs(parts.size());
  for (std::size_t i = 0; i < parts.size(); ++i) slabs[i] = unsqueeze({parts[i], site}, axis);
  return concat(slabs, axis, site);
}

}  // namespace tapegrad
