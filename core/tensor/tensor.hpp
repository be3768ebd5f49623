#pragma once

#include <memory>
#include <span>
#include <vector>

#include <tapegrad/core/tensor/shape.hpp>

namespace tapegrad {

enum class Dtype : std::uint8_t { f32, f64 };
inline constexpr Dtype f32 = Dtype::f32;
inline constexpr Dtype f64 = Dtype::f64;

template <class T>
inline constexpr Dtype dtype_of = std::is_same_v<T, float> ? f32 : f64;
constexpr std::size_t size_of(Dtype dtype) { return dtype == f32 ? 4 : 8; }
inline const char* to_string(Dtype dtype) { return dtype == f32 ? "f32" : "f64"; }

// Calls `visitor` with a float or a double, for code that is generic in the number type.
template <class Visitor>
decltype(auto) with_type(Dtype dtype, Visitor&& visitor) {
  return dtype == f32 ? visitor(float{}) : visitor(double{});
}

// Contiguous numbers in row-major order, with no tape attached. A Tensor is a value: copies are
// cheap because they share memory until one of them is written to.
class Tensor {
 public:
  Tensor() = default;  // the scalar 0
  explicit Tensor(double value, Dtype dtype = f64) : dtype_(dtype) {
    if (dtype == f32) single_.as_f32 = static_cast<float>(value);
    if (dtype == f64) single_.as_f64 = value;
  }
  Tensor(Shape shape, const std::vector<double>& values, Dtype dtype = f64);

  static Tensor full(Shape shape, double value, Dtype dtype = f64);
  static Tensor zeros(Shape shape, Dtype dtype = f64) { return full(shape, 0, dtype); }
  static Tensor ones(Shape shape, Dtype dtype = f64) { return full(shape, 1, dtype); }
  static Tensor empty(Shape shape, Dtype dtype = f64);  // the values are not set

  const Shape& shape() const { return shape_; }
  Dtype dtype() const { return dtype_; }
  std::size_t size() const { return shape_.size(); }

  double item() const { return shape_.rank() == 0 ? element(0) : only_element(); }
  double operator[](std::size_t index) const;  // counted over all axes
  // One index for each axis: t(i, j).
  double operator()(std::integral auto... index) const {
    return element_at({static_cast<std::int64_t>(index)...});
  }
  std::vector<double> to_vector() const;

  Tensor to(Dtype dtype) const;
  Tensor reshape(Shape shape) const;
  Tensor transpose() const;  // of a matrix
  // The given positions along the first axis.
  Tensor take(std::span<const std::uint32_t> rows) const;

  // T must be the tensor's own type. Write through mutable_values before making copies.
  template <class T>
  std::span<const T> values() const {
    require(dtype_of<T>);
    return {static_cast<const T*>(data()), size()};
  }
  template <class T>
  std::span<T> mutable_values() {
    require(dtype_of<T>);
    return {static_cast<T*>(mutable_data()), size()};
  }
  const void* data() const { return memory_ ? static_cast<const void*>(memory_.get()) : &single_; }
  void* mutable_data();
  bool is_shared() const;

  friend bool operator==(const Tensor& a, const Tensor& b);

 private:
  double element(std::size_t index) const {
    if (dtype_ == f32) return static_cast<const float*>(data())[index];
    return static_cast<const double*>(data())[index];
  }
  double element_at(std::initializer_list<std::int64_t> index) const;
  double only_element() const;
  void require(Dtype dtype) const;

  Shape shape_;
  Dtype dtype_ = f64;
  std::shared_ptr<std::byte> memory_;  // null for one element, which needs no allocation
  union {
    double as_f64;
    float as_f32;
  } single_{};
};

// Nested brackets, as NumPy prints them; long axes are shortened with "...".
std::string to_string(const Tensor& tensor);
std::ostream& operator<<(std::ostream& out, const Tensor& tensor);

namespace detail {
// Aligned for any vector, and readable for one vector past its end.
std::shared_ptr<std::byte> allocate(std::size_t bytes);
void prefer_large_pages(void* block, std::size_t bytes);
}  // namespace detail

}  // namespace tapegrad

template <>
struct fmt::formatter<tapegrad::Tensor> : tapegrad::detail::TextFormatter<tapegrad::Tensor> {};
template <>
struct fmt::formatter<tapegrad::Dtype> : tapegrad::detail::TextFormatter<tapegrad::Dtype> {};
