#include <algorithm>

#include <tapegrad/core/loop/loop.hpp>
#include <tapegrad/ops/compare.hpp>
#include <tapegrad/ops/derivatives.hpp>
#include <tapegrad/ops/patterns.hpp>
#include <tapegrad/ops/shape.hpp>

namespace tapegrad {
namespace {

using Vars = std::vector<Var>;

void require_direction(const char* op, const Arg& v, const Shape& shape) {
  if (v.shape() != shape)
    fail_at(v.site, "{}: the vector has shape {}, not {}", op, v.shape(), shape);
}

void pull_back(const Arg& y, const Arg& v, std::span<const Var> x, std::span<Var> results) {
  require_direction("vjp", v, y.shape());
  sweep(y, v, x, results);
  for (Var& result : results) result = result.index() == v.index() ? identity(result) : result;
}

// The vjp of several results at once, each with its own seed.
Vars joint_vjp(const char* op, const Vars& y, const WrtList& x, const Vars& v, Site site) {
  if (v.size() != y.size())
    fail_at(site, "{}: {} vectors for {} variables", op, v.size(), y.size());
  for (std::size_t i = 0; i < v.size(); ++i) require_direction(op, {v[i], site}, y[i].shape());
  if (y.size() == 1) return vjp(y[0], x, v[0]);
  Vars results, seeds;
  for (std::size_t i = 0; i < v.size(); ++i) {
    results.push_back(flatten(y[i]));
    seeds.push_back(flatten(v[i]));
  }
  return vjp(concat(results, 0, site), x, concat(seeds));
}

Shape axes_of_both(Var y, Var x) {
  Shape shape = y.shape();
  for (const std::size_t size : x.shape().to_vector()) shape.push_back(size);
  return shape;
}

// Row i of each Jacobian, given the vector that is 1 at i. With `isolates`, the other elements of y
// count as branches not taken, so that their slopes may be NaN.
Vars row_of_jacobians(Var y, const Vars& x, Var unit, bool isolates) {
  Vars row(x.size());
  unit = reshape(unit, y.shape());
  sweep(isolates ? where(Mask(unit), y, 0) : y, unit, x, row);
  for (Var& each : row) each = flatten(each);
  return row;
}

bool is_finite(Var x) {
  return std::ranges::all_of(x.value().to_vector(), [](double v) { return std::isfinite(v); });
}

// A short body spends its time reading large tensors, if it has any. Several rows in one step then
// share that reading, tile by tile.
Vars run_for_each_row(const loop::Body& body, Var positions, const Vars& rest) {
  constexpr std::uint32_t together = 8, most_nodes = 256, large = 1 << 18;
  const auto count = static_cast<std::uint32_t>(positions.size());
  const auto is_large = [](Var x) { return x.size() > large; };
  if (body.form.instructions.size() > most_nodes || std::ranges::none_of(rest, is_large))
    return loop::Loop{&body, count}.run({{}, {positions}, rest});

  const std::uint32_t steps = (count + together - 1) / together;
  loop::ByKind<Var> inputs{.items = {positions[0]}};
  Vars rows;
  for (std::uint32_t j = 0; j < together; ++j)
    rows.append_range(body.record_step({{}, {inputs.items[0] + j * steps}, rest}).items);
  const loop::Body* wide = &intern(extract(inputs, {.items = rows}));
  const Vars bands =
      loop::Loop{wide, steps}.run({{}, {slice(positions, 0, 0, steps)}, inputs.rest});
  Vars matrices(bands.size() / together);
  for (std::size_t k = 0; k < matrices.size(); ++k) {
    Vars own;
    for (std::size_t i = k; i < bands.size(); i += matrices.size()) own.push_back(bands[i]);
    matrices[k] = slice(concat(own), 0, 0, count);
  }
  return matrices;
}

}  // namespace

// Many rows are one loop, whose steps reuse their memory and share what does not depend on the row.
Vars detail::rows_of_jacobians(Var y, const Vars& x, bool isolates) {
  constexpr std::size_t most_unrolled = 32;
  const auto count = static_cast<std::uint32_t>(y.size());
  if (count > most_unrolled && !Observer::any()) {
    require_exact_indices("jacobian", y, count);
    const Var positions = arange(count);
    Vars matrices(x.size());
    const auto record_loop = [&] {
      const loop::InBody in_body;
      loop::ByKind<Var> inputs{.items = {positions[0]}};
      const Vars row = row_of_jacobians(y, x, positions == inputs.items[0], isolates);
      if (in_body.has_read()) return false;  // as a rule of the user's may
      const loop::Body* body = &intern(extract(inputs, {.items = row}));
      std::ranges::copy(run_for_each_row(*body, positions, inputs.rest), matrices.begin());
      return true;
    };
    bool is_done = true;
    const auto afresh = [&] { is_done = record_loop(); };
    Prompter* known = current_tape().prompter;  // 0 and 1 are the two kinds of plain sweep
    known ? known->derive(2 + isolates, y, positions, x, matrices, afresh) : afresh();
    if (is_done) return matrices;
  }
  std::vector<Vars> rows(x.size());
  for (std::uint32_t i = 0; i < count; ++i) {
    const Var unit = record(embed_op, {reshape(1, {1})}, {count}, SliceRange{.start = i});
    for (std::size_t k = 0; const Var each : row_of_jacobians(y, x, unit, isolates))
      rows[k++].push_back(each);
  }
  Vars matrices;
  for (std::size_t k = 0; k < x.size(); ++k)
    matrices.push_back(count > 0 ? stack(rows[k]) : broadcast_to(0, {0, x[k].size()}));
  return matrices;
}

Vars WrtList::seen_by(Var y) const {
  Vars nodes(list_.size());
  for (std::size_t i = 0; i < nodes.size(); ++i) nodes[i] = list_[i].seen_by(y);
  return nodes;
}

Vars vjp(Arg y, const WrtList& x, Arg v) {
  const Vars nodes = x.seen_by(y);
  Vars results(nodes.size());
  pull_back(y, v, nodes, results);
  return results;
}

// u^T J is linear in u, so its own vjp with respect to u multiplies by J from the other side.
Var jvp(Arg y, const WrtList& x, const Vars& v) {
  const Var u = variable(Tensor::zeros(y.shape()));
  return joint_vjp("jvp", vjp(y, x, u), {u}, v, y.site)[0];
}

Vars jacobian(Arg y, const WrtList& x) {
  const Caller caller(y);
  const Vars nodes = x.seen_by(y);
  if (y.shape().rank() == 0) return grad(y, nodes);
  std::size_t elements = 0;
  for (const Var each : nodes) elements += each.size();
  Vars results;
  if (y.size() <= 2 * elements) {
    const bool can_read = current_tape().can_read();
    results = detail::rows_of_jacobians(y, nodes, !can_read);
    if (can_read && !std::ranges::all_of(results, is_finite))
      results = detail::rows_of_jacobians(y, nodes, true);
  } else {  // a sweep for each column instead, as in jvp
    const Var u = variable(Tensor::zeros(y.shape()));
    for (const Var pulled : vjp(y, nodes, u))
      results.push_back(transpose(detail::rows_of_jacobians(pulled, {u}, false)[0]));
  }
  for (std::size_t k = 0; k < nodes.size(); ++k)
    results[k] = reshape(results[k], axes_of_both(y, nodes[k]));
  return results;
}

std::vector<Vars> hessian(Arg y, const WrtList& x) {
  const Vars nodes = x.seen_by(y);
  std::vector<Vars> blocks;
  for (const Var slope : grad(y, nodes)) blocks.push_back(jacobian({slope, y.site}, nodes));
  return blocks;
}

Vars hvp(Arg y, const WrtList& x, const Vars& v) {
  const Vars nodes = x.seen_by(y);
  return joint_vjp("hvp", grad(y, nodes), nodes, v, y.site);
}

Var vjp(Arg y, Wrt x, Arg v) {
  Var node = x.seen_by(y), result;
  pull_back(y, v, {&node, 1}, {&result, 1});
  return result;
}

Var jvp(Arg y, Wrt x, Arg v) { return jvp(y, WrtList{x}, Vars{v}); }

Var jacobian(Arg y, Wrt x) { return jacobian(y, WrtList{x})[0]; }

}  // namespace tapegrad
