#include <tapegrad/models/tools/command/console.hpp>
#include <tapegrad/models/tools/command/ranks.hpp>

#ifndef TAPEGRAD_MPI

namespace tapegrad::command {

void join_ranks(std::span<char* const>) {}

void prepare_ranks(bool, Options&) {}

std::vector<std::vector<double>> run_on_ranks(std::size_t count, const Job& job, const Examples&,
                                              const JobRunner& local) {
  return local(count, job);
}

int report_failure(const std::string& message, int status) {
  notice("tapegrad: " + message);
  return status;
}

}  // namespace tapegrad::command

#else

#include <algorithm>
#include <chrono>
#include <thread>

#include <mpi.h>
#include <sched.h>

namespace tapegrad::command {
namespace {

using namespace std::literals;

int rank = 0, ranks = 1;  // ranks > 1 exactly while MPI is running

void leave() {
  MPI_Finalize();
  ranks = 1;
}

void print_failure(const std::string& message, bool with_rank) {
  const std::string where = with_rank ? fmt::format("rank {}: ", rank) : "";
  std::fputs(fmt::format("tapegrad: {}{}\n", where, message).c_str(), stderr);
}

// Ranks wait for each other only here, and one that fails comes here too, so none waits for ever.
// The first that has failed speaks for all. If the others are still busy after a while, it aborts.
// Returns whether all have brought the same hash.
bool meet(std::uint64_t hash, int status = 0, const std::string& message = "") {
  struct Word {
    std::uint64_t hash, status;
  };
  const Word own{hash, static_cast<std::uint64_t>(status)};
  std::vector<Word> all(ranks);
  MPI_Request request;
  MPI_Iallgather(&own, 2, MPI_UINT64_T, all.data(), 2, MPI_UINT64_T, MPI_COMM_WORLD, &request);
  const auto deadline = std::chrono::steady_clock::now() + 2s;
  for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE), !done;) {
    if (status != 0 && std::chrono::steady_clock::now() > deadline) {
      print_failure(message, true);
      MPI_Abort(MPI_COMM_WORLD, status);
    }
    std::this_thread::sleep_for(1ms);  // MPI_Wait would spin, on a core that others may need
  }
  const auto failed = std::ranges::find_if(all, &Word::status);
  if (failed == all.end()) return std::ranges::count(all, hash, &Word::hash) == ranks;
  if (failed - all.begin() == rank) print_failure(message, rank != 0);
  leave();
  throw Dismissed{static_cast<int>(failed->status)};
}

std::uint64_t hash_of(const Tensor& tensor) {
  return std::hash<std::string_view>{}(
      {static_cast<const char*>(tensor.data()), tensor.size() * size_of(tensor.dtype())});
}

// A launcher may bind a rank to some cores, or leave several ranks to divide a machine.
std::size_t own_cores() {
  MPI_Comm machine;
  int neighbours = 1;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  MPI_Comm_size(machine, &neighbours);
  MPI_Comm_free(&machine);
  std::size_t cores = std::thread::hardware_concurrency() / neighbours;
#ifdef __linux__
  if (cpu_set_t bound; sched_getaffinity(0, sizeof bound, &bound) == 0)
    cores = std::min<std::size_t>(cores, CPU_COUNT(&bound));
#endif
  return std::max<std::size_t>(cores, 1);
}

}  // namespace

void join_ranks(std::span<char* const> arguments) {
  // A launcher lets each rank start MPI once, and all must do so. Other verbs have no use for it.
  const std::string_view verb = arguments.size() > 1 ? arguments[1] : "";
  if (verb != "cv" && verb != "tune") return;
  // Starting MPI is slow, so it takes the sign of a launcher: Open MPI's, or a PMIx or PMI one.
  const auto signs = {"OMPI_COMM_WORLD_SIZE", "PMIX_RANK", "PMI_RANK"};
  if (std::ranges::none_of(signs, [](const char* name) { return std::getenv(name); })) return;
  if (const char* size = std::getenv("OMPI_COMM_WORLD_SIZE"); size && size == "1"sv) return;
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (ranks == 1) return leave();
  if (rank != 0) silence();
  std::string line;
  for (const char* argument : arguments.subspan(1)) line.append(argument).push_back('\0');
  if (!meet(std::hash<std::string>{}(line)))
    fail("the ranks were given different arguments; start each command as a job of its own");
}

void prepare_ranks(bool has_jobs, Options& options) {
  if (ranks == 1) return;
  meet(0);
  if (!has_jobs) return leave();  // it was --help
  if (options.threads == 0) options.threads = own_cores();
  if (rank != 0) options.out = options.report = "";
}

std::vector<std::vector<double>> run_on_ranks(std::size_t count, const Job& job,
                                              const Examples& examples, const JobRunner& local) {
  if (ranks == 1) return local(count, job);
  if (!meet(3 * hash_of(examples.x) + hash_of(examples.y)))
    fail("the ranks have read different data; give every machine the same table");

  // Jobs are dealt in turn, because neighbours are folds of one trial and cost the same.
  const std::size_t first = rank, stride = ranks;
  auto own = local((count + stride - 1 - first) / stride,
                   [&](std::size_t i) { return job(first + i * stride); });
  meet(0);

  // Messages from one rank arrive in the order in which they were sent.
  std::vector<std::vector<double>> results(count);
  for (std::size_t i = 0; i < count; ++i) {
    const int owner = static_cast<int>(i % stride);
    std::vector<double>& result = results[i];
    if (owner == rank) result = std::move(own[i / stride]);
    if (owner == 0) continue;
    int size = static_cast<int>(result.size());
    if (rank == owner) {
      MPI_Send(result.data(), size, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
    } else if (rank == 0) {
      MPI_Status incoming;
      MPI_Probe(owner, 0, MPI_COMM_WORLD, &incoming);
      MPI_Get_count(&incoming, MPI_DOUBLE, &size);
      result.resize(size);
      MPI_Recv(result.data(), size, MPI_DOUBLE, owner, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
  }
  leave();
  if (rank != 0) throw Dismissed{0};
  return results;
}

int report_failure(const std::string& message, int status) try {
  if (ranks > 1) meet(0, status, message);
  print_failure(message, false);
  return status;
} catch (const Dismissed& dismissed) {
  return dismissed.status;
}

}  // namespace tapegrad::command

#endif
