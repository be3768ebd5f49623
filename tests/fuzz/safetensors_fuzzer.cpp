#include <tapegrad/core/files/safetensors.hpp>

#include "fuzz.hpp"

void fuzz(std::string_view bytes) { tg::parse_safetensors(bytes); }
