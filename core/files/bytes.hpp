// What the tensor file formats share: numbers as raw bytes.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>

#include <tapegrad/core/files/file_io.hpp>
#include <tapegrad/core/tensor/tensor.hpp>

namespace tapegrad::detail {

static_assert(std::endian::native == std::endian::little, "tensor files are little-endian");

template <class T>
T from_bytes(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

template <class T>
std::string to_bytes(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

inline std::string_view bytes_of(const Tensor& tensor) {
  return {static_cast<const char*>(tensor.data()), tensor.size() * size_of(tensor.dtype())};
}

// IEEE binary16: a sign, 5 bits of exponent biased by 15, and 10 bits of fraction.
struct Half {
  std::uint16_t bits;
  explicit operator float() const {
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    const int significand = exponent == 0 ? fraction : 1024 + fraction;
    float size = std::ldexp(static_cast<float>(significand), std::max(exponent, 1) - 25);
    if (exponent == 31) size = fraction == 0 ? INFINITY : NAN;
    return bits >> 15 ? -size : size;
  }
};

// The tensor of `Number`s whose elements lie in `bytes` as `Stored`s.
template <class Stored, class Number>
Tensor decode(const Shape& shape, std::string_view bytes) {
  if (bytes.size() != shape.size() * sizeof(Stored)) {
    fail("shape {} needs {} bytes, not {}; the file is damaged or cut short", shape,
         shape.size() * sizeof(Stored), bytes.size());
  }
  Tensor tensor = Tensor::empty(shape, dtype_of<Number>);
  const char* next = bytes.data();
  for (Number& value : tensor.mutable_values<Number>()) {
    value = static_cast<Number>(from_bytes<Stored>(next));
    next += sizeof(Stored);
  }
  return tensor;
}

// The same for a type in NumPy's spelling, if it is known. Whole numbers become float64.
inline std::optional<Tensor> decode_as(std::string_view type, const Shape& shape,
                                       std::string_view bytes) {
  if (type == "f2") return decode<Half, float>(shape, bytes);
  if (type == "f4") return decode<float, float>(shape, bytes);
  if (type == "f8") return decode<double, double>(shape, bytes);
  if (type == "i1") return decode<std::int8_t, double>(shape, bytes);
  if (type == "i2") return decode<std::int16_t, double>(shape, bytes);
  if (type == "i4") return decode<std::int32_t, double>(shape, bytes);
  if (type == "i8") return decode<std::int64_t, double>(shape, bytes);
  if (type == "u1" || type == "b1") return decode<std::uint8_t, double>(shape, bytes);
  if (type == "u2") return decode<std::uint16_t, double>(shape, bytes);
  if (type == "u4") return decode<std::uint32_t, double>(shape, bytes);
  if (type == "u8") return decode<std::uint64_t, double>(shape, bytes);
  return {};
}

// Parses a file, and puts its name in front of any error.
template <class Parse>
auto parse_file(const std::filesystem::path& path, Parse parse) {
  const std::string bytes = read_file(path);
  try {
    return parse(bytes);
  } catch (const RunError&) {
    throw;
  } catch (const Error& error) {
    fail("{}: {}", path.string(), error.what());
  }
}

}  // namespace tapegrad::detail
