#include <tapegrad/ops/convolution.hpp>
#include <tapegrad/ops/matmul.hpp>
#include <tapegrad/ops/patterns.hpp>
#include <tapegrad/ops/reduce.hpp>

namespace tapegrad {
namespace {

template <const Op& Reverse>
constexpr Op patch_op(const char* name, Prepare* prepare) {
  return {name,
          Kind::layout,
          [](std::size_t, Var g, Var y) {
            return record(Reverse, {g}, y.input(0).shape(), y.settings());
          },
          {.prepare = prepare}};
}

// The patches of an image or a signal, and the shape of a result with one number for each.
struct Unfolded {
  Var columns;
  Shape result;

  Unfolded(const char* op, const Arg& x, std::size_t rank, std::size_t height, std::size_t width,
           const ConvOptions& options, double filler = 0) {
    const Shape given = x.shape();
    if (given.rank() != rank)
      fail_at(site_of(x), "{}: shape {} is not [batch, channels, {}]", op, given,
              rank == 4 ? "height, width" : "length");
    const Var padded =
        options.padding > 0 ? pad(x, std::vector(2 * (rank - 2), options.padding), filler) : Var(x);
    const Var image = rank == 4 ? padded : unsqueeze(padded, 2);
    const Shape shape = image.shape();
    if (std::min({height, width, options.stride}) == 0 || height > shape[2] || width > shape[3]) {
      fail_at(site_of(x),
              "{}: a window of {} by {} with a stride of {} does not fit {} with a padding of {}",
              op, height, width, options.stride, given, options.padding);
    }
    const auto small = [](std::size_t n) {
      return static_cast<std::uint32_t>(std::min(n, Shape::max_size));
    };
    const Patches patch{1, small(height), small(width), small(options.stride)};
    result = {shape[0], shape[1], patch.down(shape), patch.across(shape)};
    columns = record(unfold_op, {image},
                     {shape[0], shape[1], height * width, result[2] * result[3]}, patch);
    if (rank == 3) result = result.without(2);
  }
};

Var convolve(const char* op, std::size_t rank, const Arg& x, const Arg& w, const Arg* bias,
             const ConvOptions& options) {
  const Caller caller(x);
  const Shape kernel = w.shape();
  if (kernel.rank() != rank || (x.shape().rank() == rank && kernel[1] != x.shape()[1])) {
    fail_at(
        site_of(x),
        "{}: weights of shape {} do not fit {}; both have their channels on axis 1, and {} axes",
        op, kernel, x.shape(), rank);
  }
  if (bias && bias->shape() != Shape{kernel[0]})
    fail_at(site_of(x), "{}: the bias has shape {}, not [{}]", op, bias->shape(), kernel[0]);
  const auto [columns, result] =
      Unfolded(op, x, rank, rank == 4 ? kernel[2] : 1, kernel.cols(), options);
  const Shape shape = columns.shape();
  const std::size_t depth = shape[1] * shape[2];
  const Var y =
      matmul(reshape(w, {kernel[0], depth}), reshape(columns, {shape[0], 1, depth, shape[3]}));
  return reshape(bias ? y + unsqueeze(*bias, 1) : y, result.with(1, kernel[0]));
}

// 1 at the first of the largest numbers in each patch, and 0 elsewhere.
struct Winner {
  static constexpr auto name = "winner";
  static constexpr bool has_fixed_rule = true;
  static Var forward(Var columns, Var largest) {
    const std::size_t size = columns.shape()[2];
    const Var rank =
        (columns == largest) * arange(static_cast<double>(size), 0, -1).reshape({size, 1});
    return rank == max(rank, 2, true);
  }
  static Var vjp(int /*k*/, auto... /*g, y, columns, largest*/) { return {}; }
};

struct PatchMax {
  static constexpr auto name = "patch_max";
  static constexpr bool has_fixed_rule = true;
  static Var forward(Var columns) { return max(columns, 2, true); }
  static Var vjp(Var g, Var y, Var columns) { return g * composed<Winner>(columns, y); }
};

Var pool(const char* op, std::size_t rank, const Arg& x, std::size_t size, std::size_t stride,
         std::size_t padding, bool is_max) {
  const Caller caller(x);
  if (2 * padding > size)
    fail_at(site_of(x), "{}: a padding of {} is more than half of the window, {}", op, padding,
            size);
  const auto [columns, result] =
      Unfolded(op, x, rank, rank == 4 ? size : 1, size, {stride > 0 ? stride : size, padding},
               is_max ? -HUGE_VAL : 0);
  return reshape(is_max ? composed<PatchMax>(columns) : mean(columns, 2, true), result);
}

}  // namespace

constinit const Op unfold_op = patch_op<fold_op>("unfold", prepare_unfold);
constinit const Op fold_op = patch_op<unfold_op>("fold", prepare_fold);

Var conv2d(Arg x, Arg w, const ConvOptions& options) {
  return convolve("conv2d", 4, x, w, nullptr, options);
}
Var conv2d(Arg x, Arg w, Arg bias, const ConvOptions& options) {
  return convolve("conv2d", 4, x, w, &bias, options);
}
Var conv1d(Arg x, Arg w, const ConvOptions& options) {
  return convolve("conv1d", 3, x, w, nullptr, options);
}
Var conv1d(Arg x, Arg w, Arg bias, const ConvOptions& options) {
  return convolve("conv1d", 3, x, w, &bias, options);
}

Var max_pool2d(Arg x, std::size_t size, std::size_t stride, std::size_t padding) {
  return pool("max_pool2d", 4, x, size, stride, padding, true);
}
Var avg_pool2d(Arg x, std::size_t size, std::size_t stride, std::size_t padding) {
  return pool("avg_pool2d", 4, x, size, stride, padding, false);
}
Var max_pool1d(Arg x, std::size_t size, std::size_t stride, std::size_t padding) {
  return pool("max_pool1d", 3, x, size, stride, padding, true);
}
Var avg_pool1d(Arg x, std::size_t size, std::size_t stride, std::size_t padding) {
  return pool("avg_pool1d", 3, x, size, stride, padding, false);
}

Var pad(Arg x, const std::vector<std::size_t>& amounts, double value) {
  const Caller caller(x);
  const std::size_t rank = x.shape().rank();
  if (amounts.size() % 2 != 0 || amounts.size() > 2 * rank)
    fail_at(site_of(x), "pad: {} amounts are not two for each of the last axes of {}",
            amounts.size(), x.shape());
  for (const std::size_t amount : amounts) {
    if (amount > Shape::max_size)  // as a negative one is, once it is unsigned
      fail_at(site_of(x), "pad: a padding of {} is not from 0 to {}",
              static_cast<std::int64_t>(amount), Shape::max_size);
  }
  Var padded = identity(x);
  for (std::size_t i = 0; i < amounts.size(); i += 2) {
    const std::size_t axis = rank - 1 - i / 2;
    const auto border = [&](std::size_t size) {
      return broadcast_to(value, padded.shape().with(axis, size));
    };
    const Shape shape = padded.shape();
    padded =
        value != 0
            ? concat({border(amounts[i]), padded, border(amounts[i + 1])}, static_cast<int>(axis))
            : record(embed_op, {padded},
                     shape.with(axis, amounts[i] + shape[axis] + amounts[i + 1]),
                     SliceRange{static_cast<Index>(axis), static_cast<Index>(amounts[i])});
  }
  return padded;
}

}  // namespace tapegrad
