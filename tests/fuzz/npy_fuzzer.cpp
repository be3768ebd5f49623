#include <tapegrad/core/files/npy.hpp>

#include "fuzz.hpp"

void fuzz(std::string_view bytes) { tg::parse_npy(bytes); }
