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
  bool multithreaded = false;   // MPI_THREAD_MULTIPLE
  bool watches_polls = false;   // for the settings, or for threads that sleep inside MPI
  bool must_yield = false;      // ranks outnumber cores, and MPI does not yield by itself
  bool sleeps_outside = false;  // prefers sleeping before a call to sleeping within it

  // Something may need this rank without ringing, such as a spawned process.
  std::atomic<bool> deaf = false;
  std::atomic<int> windows = 0;
  std::atomic<int> threads = 0;  // that have waited
  std::atomic<int> asleep_inside = 0;
  Totals totals;
};

inline constinit Process process;

// The name of the MPI function that this thread entered last.
inline constinit thread_local const char* latest_call = "";

// Ends the process with a message if a variable has a bad value.
Settings ReadSettings();

void PrintReport();

// Prints "lull: <message>" and exits with `status`.
[[noreturn]] void Refuse(int status, const char* format, ...) __attribute__((format(printf, 2, 3)));

}  // namespace lull::wait
