// What the drop-in knows about its own process. It is set up in MPI_Init.
#pragma once

#include <atomic>
#include <chrono>
#include <optional>

namespace lull::wait {

using Clock = std::chrono::steady_clock;
using Duration = std::chrono::nanoseconds;

// From the environment; docs/drop-in.md explains each.
struct Settings {
  std::optional<Duration> spin;
  Duration longest_sleep = std::chrono::seconds(1);
  bool report = false;
  bool sleep_in_polls = false;
  bool rings = true;
};

// For the report, in nanoseconds, over all threads.
struct Totals {
  std::atomic<int64_t> waited = 0;
  std::atomic<int64_t> slept = 0;
  std::atomic<int64_t> saved = 0;
  std::atomic<int64_t> polled = 0;
  std::atomic<int64_t> latest = 0;  // the longest nap that no ring ended, though the wait was over
};

struct Process {
  std::atomic<bool> active = false;  // between MPI_Init and MPI_Finalize
  Settings settings;
  int rank = 0;  // in MPI_COMM_WORLD
  bool spans_nodes = false;
  bool multithreaded = false;     // MPI_THREAD_MULTIPLE
  bool watches_polls = false;     // for the report, or to sleep in them
  bool probes_lack_hook = false;  // MPI_Probe has a loop of its own, which calls none
  bool must_yield = false;        // ranks outnumber cores, and MPI does not yield by itself

  // Something may need this rank without ringing, such as a spawned process.
  std::atomic<bool> may_miss_rings = false;
  std::atomic<int> windows = 0;
  std::atomic<int> threads = 0;  // that have waited
  Totals totals;
};

inline constinit Process process;

// This thread's time on a core. It costs a system call.
Duration CpuTime();

// Ends the process with a message if a variable has a bad value.
Settings ReadSettings();

void PrintReport();

// Prints "lull: <message>" and exits with `status`.
[[noreturn]] void Refuse(int status, const char* format, ...) __attribute__((format(printf, 2, 3)));

}  // namespace lull::wait
