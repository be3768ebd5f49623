#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <type_traits>

namespace tapegrad {

// What an op needs to know besides its inputs: any small struct of plain values, kept as bytes.
// Only the op that stored it knows its type. Clang cannot clear padding, which would make equal
// settings look different and so cost a new plan; built-in ops spell theirs out.
class Settings {
 public:
  constexpr Settings() = default;
  template <class T>
  Settings(T value) {
    static_assert(std::is_trivially_copyable_v<T> && sizeof(T) <= sizeof(words),
                  "an op's settings are plain values of 32 bytes at most; make the rest inputs");
#if __has_builtin(__builtin_clear_padding)
    __builtin_clear_padding(&value);  // so that equal settings have equal bytes
#endif
    if constexpr (!std::is_empty_v<T>) std::memcpy(words.data(), &value, sizeof(T));
  }

  template <class T>
  T as() const {
    std::array<std::byte, sizeof(T)> bytes;
    std::memcpy(bytes.data(), words.data(), sizeof(T));
    return std::bit_cast<T>(bytes);
  }
  friend bool operator==(const Settings&, const Settings&) = default;

  std::array<std::uint64_t, 4> words{};
};
inline constexpr Settings no_settings;

// The settings that built-in kernels read. Those of every op that works along an axis start with
// it.
struct Along {
  std::uint32_t axis = 0;
};
struct SliceRange {
  std::uint32_t axis = 0, start = 0, step = 1;
};
struct Part {
  std::uint32_t offset = 0, number = 0;
};
struct Factors {
  bool first_is_transposed = false, second_is_transposed = false;
};
struct Scale {
  double factor = 1;
};

}  // namespace tapegrad
