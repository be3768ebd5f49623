// What the processor offers.
#pragma once

#include <tapegrad/config.hpp>

namespace tapegrad {

namespace detail {
// Both are set before any static object is made.
extern int chosen_level;
extern std::size_t chosen_vector_bytes;
}  // namespace detail

// Rows are padded to this, and kernels may read that far past the end of anything.
inline constexpr const std::size_t& vector_bytes =
    has_levels ? detail::chosen_vector_bytes : least_vector_bytes;

// The instructions that the kernels use: "sse4", "avx2", "avx512", "neon" or "plain".
const char* cpu_level();

// How many cores this process has been given, by affinity, cgroups, Slurm or OMP_NUM_THREADS.
std::size_t usable_cores();

}  // namespace tapegrad
