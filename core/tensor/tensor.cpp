#include <algorithm>
#include <bit>
#include <new>
#include <ostream>

#include <sys/mman.h>
#include <unistd.h>

#include <tapegrad/core/tensor/tensor.hpp>

namespace tapegrad {

// Touching fresh memory 4 KB at a time takes longer than most kernels do.
void detail::prefer_large_pages([[maybe_unused]] void* block, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  if (bytes < std::size_t{4} << 20) return;
  const std::size_t lead = std::bit_cast<std::uintptr_t>(block) % ::getpagesize();
  ::madvise(static_cast<std::byte*>(block) - lead, lead + bytes, MADV_HUGEPAGE);
#endif
}

std::shared_ptr<std::byte> detail::allocate(std::size_t bytes) {
  static constexpr std::size_t widest_vector = 64;
  static constexpr std::align_val_t alignment{widest_vector};
  auto* memory =
      static_cast<std::byte*>(operator new(bytes + widest_vector, alignment, std::nothrow));
  if (!memory) fail<RunError>("out of memory for {} MB; use smaller batches", bytes >> 20);
  prefer_large_pages(memory, bytes);
  std::memset(memory + bytes, 0, widest_vector);
  return {memory, [](std::byte* block) { operator delete(block, alignment); }};
}

Tensor Tensor::empty(Shape shape, Dtype dtype) {
  Tensor tensor;
  tensor.shape_ = shape;
  tensor.dtype_ = dtype;
  if (shape.size() != 1) tensor.memory_ = detail::allocate(shape.size() * size_of(dtype));
  return tensor;
}

Tensor::Tensor(Shape shape, const std::vector<double>& values, Dtype dtype) {
  if (values.size() != shape.size()) {
    fail("Tensor: shape {} needs {} values, not {}", shape, shape.size(), values.size());
  }
  *this = empty(shape, dtype);
  with_type(dtype, [&]<class T>(T) { std::ranges::copy(values, mutable_values<T>().begin()); });
}

Tensor Tensor::full(Shape shape, double value, Dtype dtype) {
  Tensor tensor = empty(shape, dtype);
  with_type(dtype, [&]<class T>(T) { std::ranges::fill(tensor.mutable_values<T>(), T(value)); });
  return tensor;
}

double Tensor::only_element() const {
  if (size() != 1) fail("item: shape {} is not one number; use to_vector(), or sum it", shape_);
  return element(0);
}

double Tensor::operator[](std::size_t index) const {
  if (index >= size()) fail("Tensor: element {} is outside shape {}", index, shape_);
  return element(index);
}

double Tensor::element_at(std::initializer_list<std::int64_t> index) const {
  if (index.size() != shape_.rank())
    fail("Tensor: {} indices do not fit shape {}", index.size(), shape_);
  std::size_t position = 0, axis = 0;
  for (const std::int64_t i : index) {
    if (static_cast<std::size_t>(i) >= shape_[axis])
      fail("Tensor: index {} is outside axis {} of shape {}", i, axis, shape_);
    position = position * shape_[axis++] + static_cast<std::size_t>(i);
  }
  return element(position);
}

void Tensor::require(Dtype dtype) const {
  if (dtype != dtype_) fail("Tensor: it holds {}, not {}; convert it with to()", dtype_, dtype);
}

bool Tensor::is_shared() const {
  if (memory_.use_count() > 1) return true;
  // Reading the count does not wait for what another thread did before it let go; changing it does.
  return std::shared_ptr(memory_).use_count() > 2;
}

void* Tensor::mutable_data() {
  if (is_shared()) {
    auto own = detail::allocate(size() * size_of(dtype_));
    std::memcpy(own.get(), memory_.get(), size() * size_of(dtype_));
    memory_ = std::move(own);
  }
  return const_cast<void*>(data());
}

std::vector<double> Tensor::to_vector() const {
  return with_type(dtype_, [&]<class T>(T) {
    return std::vector<double>(values<T>().begin(), values<T>().end());
  });
}

Tensor Tensor::to(Dtype dtype) const {
  if (dtype == dtype_) return *this;
  Tensor result = empty(shape_, dtype);
  if (dtype == f32) std::ranges::copy(values<double>(), result.mutable_values<float>().begin());
  if (dtype == f64) std::ranges::copy(values<float>(), result.mutable_values<double>().begin());
  return result;
}

Tensor Tensor::reshape(Shape shape) const {
  if (shape.size() != size()) fail("reshape: {} and {} differ in size", shape_, shape);
  Tensor result = *this;
  result.shape_ = shape;
  return result;
}

Tensor Tensor::transpose() const {
  if (shape_.rank() != 2) fail("Tensor::transpose: shape {} is not a matrix", shape_);
  const std::size_t rows = shape_[0], cols = shape_[1];
  Tensor result = empty({cols, rows}, dtype_);
  with_type(dtype_, [&]<class T>(T) {
    const auto from = values<T>();
    const auto to = result.mutable_values<T>();
    for (std::size_t i = 0; i < rows; ++i) {
      for (std::size_t j = 0; j < cols; ++j) to[j * rows + i] = from[i * cols + j];
    }
  });
  return result;
}

Tensor Tensor::take(std::span<const std::uint32_t> rows) const {
  if (shape_.rank() == 0) fail("take: a scalar has no rows");
  Tensor result = empty(shape_.with(0, rows.size()), dtype_);
  const std::size_t row_bytes = shape_.with(0, 1).size() * size_of(dtype_);
  auto* to = static_cast<std::byte*>(result.mutable_data());
  for (const std::size_t row : rows) {
    if (row >= shape_[0]) fail("take: row {} is outside shape {}", row, shape_);
    to = std::copy_n(static_cast<const std::byte*>(data()) + row * row_bytes, row_bytes, to);
  }
  return result;
}

bool operator==(const Tensor& a, const Tensor& b) {
  return a.shape_ == b.shape_ && a.dtype_ == b.dtype_ && with_type(a.dtype_, [&]<class T>(T) {
           return std::ranges::equal(a.values<T>(), b.values<T>());
         });
}

namespace {

std::string print_axis(const Tensor& tensor, std::size_t axis, std::size_t position) {
  const Shape& shape = tensor.shape();
  if (axis == shape.rank()) return fmt::format("{:.6g}", tensor[position]);
  constexpr std::size_t longest = 10, edge = 3;
  const std::string gap = axis + 1 == shape.rank() ? ", " : ",\n" + std::string(axis + 1, ' ');
  std::string text = "[";
  for (std::size_t i = 0; i < shape[axis]; ++i) {
    if (i > 0) text += gap;
    if (i == edge && shape[axis] > longest) {
      text += "..." + gap;
      i = shape[axis] - edge;
    }
    text += print_axis(tensor, axis + 1, position * shape[axis] + i);
  }
  return text + "]";
}

}  // namespace

std::string to_string(const Tensor& tensor) { return print_axis(tensor, 0, 0); }

std::ostream& operator<<(std::ostream& out, const Tensor& tensor) {
  return out << to_string(tensor);
}

}  // namespace tapegrad
