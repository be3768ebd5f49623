// Takes Google Benchmark's flags. Any other argument describes one more network to time.
#include <fstream>

#include "workload.hpp"

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  std::ifstream standard(BENCH_DIR "/workloads.txt");
  for (std::string line; std::getline(standard, line);) register_workload(line);
  for (int i = 1; i < argc; ++i) register_workload(argv[i]);
  benchmark::RunSpecifiedBenchmarks();
}
