#include <bit>

#include <tapegrad/core/kernels/rows.hpp>
#include <tapegrad/core/support/threads.hpp>

namespace tapegrad {

void run_shared(Kind kind, const Kernels& kernels, Call& call, Dtype dtype) {
  constexpr std::size_t least_bytes = 64 << 10, most_parts = 16;  // for each part
  const Shape& shape = call.out.shape;
  const auto [is_turned, is_b_turned] =
      kind == Kind::matmul ? call.settings.as<Factors>() : Factors{};
  const bool is_product = kind == Kind::matmul && shape.rank() == 2;
  std::size_t bytes = std::max(shape.size(), call.in[0].shape.size()) * size_of(dtype);
  if (kind == Kind::matmul)
    bytes = shape.size() * size_of(dtype) * call.in[1].shape.aligned(is_b_turned ? 3 : 2) / 8;
  if (bytes < 2 * least_bytes || shape.rank() == 0 || call.in.size() > max_elementwise_inputs ||
      !works_by_rows(kind, kernels, call.settings, shape, call.in)) {
    kernels.prepare(call, dtype);
    return call();
  }
  // Each part of a product goes through all of B, so it has many rows.
  const std::size_t most = is_product ? std::max<std::size_t>(2, shape[0] / 384) : most_parts;
  const std::size_t parts = std::bit_floor(std::min({bytes / least_bytes, most, most_parts}));
  const std::size_t rows =
      round_up((shape[0] + parts - 1) / parts,
               is_product ? 16 : rows_to_fill_vectors(row_bytes(shape, dtype)));
  parallel_for((shape[0] + rows - 1) / rows, [&](std::size_t i) {
    const auto cut = [&](View whole, std::size_t axis) {
      whole.data += i * rows * (axis == 0 ? row_bytes(whole.shape, dtype) : size_of(dtype));
      return narrowed(whole, axis, std::min(rows, shape[0] - i * rows), dtype);
    };
    std::array<View, max_elementwise_inputs> in;
    for (std::size_t k = 0; k < call.in.size(); ++k) {
      const bool is_cut = is_product ? k == 0 : shares_first_axis(call.in[k].shape, shape);
      in[k] = is_cut ? cut(call.in[k], is_product && is_turned) : call.in[k];
    }
    Call part{
        .in = {in.data(), call.in.size()}, .out = cut(call.out, 0), .settings = call.settings};
    kernels.prepare(part, dtype);
    part();
  });
}

}  // namespace tapegrad
