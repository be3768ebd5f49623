#include <map>

#include <tapegrad/core/kernels/copy.hpp>
#include <tapegrad/ops/shape.hpp>

namespace tapegrad {

// Reading at indices, and adding into zeros at them, are each other's derivative.
template <const Op& Reverse>
static Var reverse_at_indices(std::size_t wrt, Var g, Var y) {
  return wrt == 0 ? record(Reverse, {g, y.input(1)}, y.input(0).shape(), y.settings()) : Var{};
}

// Gathers along one axis are one gather at all their indices.
static Var join_gathers(Op::Parts gathers, FunctionRef<bool(Var)> /*is_needed*/) {
  struct Group {
    std::vector<Var> gradients, indices;
  };
  std::map<std::pair<std::uint32_t, std::vector<std::size_t>>, Group> groups;
  for (const auto& [y, g] : gathers) {
    const std::uint32_t axis = y.settings().as<Along>().axis;
    Group& group = groups[{axis, y.shape().without(axis).to_vector()}];
    group.gradients.push_back(g);
    group.indices.push_back(y.input(1));
  }
  Var total;
  for (const auto& [key, group] : groups) {
    const auto joined = [axis = static_cast<int>(key.first)](const std::vector<Var>& all) {
      return all.size() == 1 ? all[0] : concat(all, axis);
    };
    detail::add_to(total, record(scatter_op, {joined(group.gradients), joined(group.indices)},
                                 gathers[0].first.input(0).shape(), Along{key.first}));
  }
  return total;
}

constinit const Op gather_op{.name = "gather",
                             .kind = Kind::index,
                             .vjp = reverse_at_indices<scatter_op>,
                             .kernels = {.prepare = prepare_gather, .algebra = Algebra::gather},
                             .join = join_gathers};
constinit const Op scatter_op{"scatter",
                              Kind::index,
                              reverse_at_indices<gather_op>,
                              {.prepare = prepare_scatter, .algebra = Algebra::scatter}};

Var gather(Arg x, int axis, Arg index) {
  const Shape from = x.shape(), shape = index.shape();
  const std::uint32_t along = detail::checked_axis("gather", x, axis, from.rank());
  bool fits = shape.rank() == from.rank();
  for (std::size_t i = 0; fits && i < shape.rank(); ++i) fits = i == along || shape[i] <= from[i];
  if (!fits) {
    fail_at(site_of(x),
            "gather: an index of shape {} does not fit {}; it needs the same rank, and "
            "may be longer only along axis {}",
            shape, from, axis);
  }
  detail::require_exact_indices("gather", x, from[along]);
  return record(gather_op, {x, index}, shape, Along{along});
}

Var index_select(Arg x, int axis, Arg index) {
  const Caller caller(x);
  const Shape from = x.shape();
  const std::size_t along = detail::checked_axis("index_select", x, axis, from.rank());
  if (index.shape().rank() > 1) {
    fail_at(site_of(x), "index_select: the index has shape {}; flatten it", index.shape());
  }
  return gather(x, axis, detail::index_along(index, along, from.with(along, index.size())));
}

Var detail::index_along(Var positions, std::size_t axis, const Shape& shape) {
  Shape line{positions.size()};
  while (line.rank() < shape.rank() - axis) line.push_back(1);
  return broadcast_to(reshape(positions, line), shape);
}

}  // namespace tapegrad
