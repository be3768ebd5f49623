// A fuzzer defines `fuzz`, which may refuse its input with a tg::Error and in no other way.
#pragma once

#include <cstdint>
#include <string_view>

#include <tapegrad/core/support/error.hpp>

namespace tg = tapegrad;

void fuzz(std::string_view bytes);

// NOLINTNEXTLINE(misc-definitions-in-headers): each fuzzer is one file
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  fuzz({reinterpret_cast<const char*>(data), size});
  return 0;
} catch (const tg::Error&) {
  return 0;
}
