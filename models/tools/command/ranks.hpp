// The processes of an MPI job. All run the same command up to its jobs, and share those; then
// rank 0 goes on alone. Without MPI, or without a launcher such as mpirun, there is one rank.
#pragma once

#include <span>

#include <tapegrad/models/kit/jobs.hpp>
#include <tapegrad/models/tools/command/options.hpp>
#include <tapegrad/optim/examples.hpp>

namespace tapegrad::command {

// Thrown on a rank that has nothing more to do or say.
struct Dismissed {
  int status;
};

// Call it first. For cv and tune, ranks other than 0 print nothing from then on, except their
// failures. For other verbs, each process is alone.
void join_ranks(std::span<char* const> arguments);

// Gives each rank its part of the cores; or, with no jobs to come, ends MPI.
void prepare_ranks(bool has_jobs, Options& options);

// Runs this rank's jobs with `local`. Only rank 0 returns, with the results of all.
std::vector<std::vector<double>> run_on_ranks(std::size_t count, const Job& job,
                                              const Examples& examples, const JobRunner& local);

// Prints the message, and ends the other ranks. Returns the status to exit with.
int report_failure(const std::string& message, int status);

}  // namespace tapegrad::command
