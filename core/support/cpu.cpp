#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string_view>
#include <thread>

#include <hwy/targets.h>
#include <sched.h>

#include <tapegrad/core/support/cpu.hpp>

namespace tapegrad {

int detail::chosen_level = 0;
std::size_t detail::chosen_vector_bytes = least_vector_bytes;

namespace {

constexpr std::array level_names{"sse4", "avx2", "avx512"};

#ifdef __x86_64__
// This runs first, and uses no instruction that a processor may lack.
[[gnu::constructor(101), gnu::target("arch=x86-64")]] void require_instructions() {
  __builtin_cpu_init();
  const char* missing = nullptr;
#define TAPEGRAD_TEXT(x) #x
#define TAPEGRAD_NEEDS(macro, name) \
  if (*TAPEGRAD_TEXT(macro) == '1' && !__builtin_cpu_supports(name)) missing = name
  TAPEGRAD_NEEDS(__GFNI__, "gfni");
  TAPEGRAD_NEEDS(__AVX512VBMI2__, "avx512vbmi2");
  TAPEGRAD_NEEDS(__AVX512VL__, "avx512vl");
  TAPEGRAD_NEEDS(__BMI2__, "bmi2");
  TAPEGRAD_NEEDS(__FMA__, "fma");
  TAPEGRAD_NEEDS(__AVX2__, "avx2");
  TAPEGRAD_NEEDS(__AVX__, "avx");
  TAPEGRAD_NEEDS(__SSE4_2__, "sse4.2");
  if (!missing) return;
  std::fprintf(stderr,
               "tapegrad was built for a processor with %s, which this one lacks; build it on this "
               "machine, or with -DTAPEGRAD_PORTABLE=ON\n",
               missing);
  std::_Exit(2);
}

[[gnu::constructor(102)]] void choose_level() {
  if constexpr (has_levels) {
    const std::int64_t targets = hwy::SupportedTargets();
    int level = targets & HWY_AVX3 ? 2 : targets & HWY_AVX2 ? 1 : 0;
    if (const char* cap = std::getenv("TAPEGRAD_CPU_LEVEL"); cap && *cap) {
      const auto* const named = std::ranges::find(level_names, std::string_view(cap));
      if (named == level_names.end()) {
        std::fprintf(stderr, "TAPEGRAD_CPU_LEVEL is '%s', not sse4, avx2 or avx512\n", cap);
        std::_Exit(2);
      }
      level = std::min(level, static_cast<int>(named - level_names.begin()));
    }
    detail::chosen_level = level;
    if (level == 2) detail::chosen_vector_bytes = 64;
  }
}
#endif

// The tightest quota of this process's cgroups and those above them, in cores.
double cgroup_quota() {
  double cores = HUGE_VAL;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const std::filesystem::path root = "/sys/fs/cgroup";
    for (std::filesystem::path group = line.substr(line.find('/') + 1);;
         group = group.parent_path()) {
      double quota = 0, period = 0;
      std::ifstream(root / group / "cpu.max") >> quota >> period;
      std::ifstream(root / "cpu" / group / "cpu.cfs_quota_us") >> quota;
      std::ifstream(root / "cpu" / group / "cpu.cfs_period_us") >> period;
      if (quota > 0 && period > 0) cores = std::min(cores, std::ceil(quota / period));
      if (!group.has_relative_path()) break;
    }
  }
  return cores;
}

}  // namespace

const char* cpu_level() {
  if (has_levels) return level_names[static_cast<std::size_t>(detail::chosen_level)];
  return HWY_ARCH_X86 ? level_names[least_vector_bytes / 32] : HWY_ARCH_ARM ? "neon" : "plain";
}

std::size_t usable_cores() {
  double cores = std::thread::hardware_concurrency();
#ifdef CPU_COUNT
  if (cpu_set_t set; sched_getaffinity(0, sizeof(set), &set) == 0) cores = CPU_COUNT(&set);
#endif
  for (const char* name : {"OMP_NUM_THREADS", "SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE"}) {
    const char* text = std::getenv(name);
    if (const int given = text ? std::atoi(text) : 0; given > 0)
      cores = std::min<double>(cores, given);
  }
  return static_cast<std::size_t>(std::max(1.0, std::min(cores, cgroup_quota())));
}

}  // namespace tapegrad
