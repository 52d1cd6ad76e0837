#include "sleep/progress_hooks.h"

#include <pthread.h>
#include <sched.h>

#include <cstdlib>
#include <utility>

#include "mpi/library.h"
#include "sleep/fabric_hook.h"
#include "sleep/waiter.h"
#include "wire/whereabouts.h"

namespace lull::wait {
namespace {

// Open MPI on UCX polls the network 100 times for each round of its own loop, and the rest of its
// work is done only in that round. So the network's hook sleeps only if no such round comes.
constexpr int kNetworkPollsPerRound = 128;
// What such a round counts for, in looks: enough that one between two naps will do.
constexpr int kNetworkPollsPerLook = 10;
// More than a loop that takes turns with other threads makes in one turn.
constexpr int kPollsUnderLock = 128;

constinit thread_local int network_polls = kNetworkPollsPerRound;  // since the last round
constinit thread_local int polls_under_lock = 0;  // since this thread last released one
constinit std::atomic<bool> fired = false;
bool has_open_mpi_loop = false;
bool asked_for_yields = false;  // by us, so they need not happen

// For the length of MPI_Init, and never over the user's own.
std::vector<const char*> variables_set;
bool SetDefault(const char* variable, const char* value) {
  if (std::getenv(variable) != nullptr) return false;
  variables_set.push_back(variable);
  return setenv(variable, value, 1) == 0;
}

// These change how long it spins between two calls of a hook, and nothing that it computes. Its own
// I_MPI_WAIT_MODE would do too, but slows a busy round trip by a third.
void ConfigureIntelMpi() {
  SetDefault("I_MPI_COLL_SHM_PROGRESS_SPIN_COUNT", "100");
  if (Environment("I_MPI_FABRICS") != "shm") return;
  process.probes_lack_hook = true;
  asked_for_yields = SetDefault("I_MPI_THREAD_YIELD", "2");
  if (asked_for_yields) SetDefault("I_MPI_SPIN_COUNT", "100");
}

void Poll(int looks) {
  if (!waiter.in_call()) return;
  if (!fired.load(std::memory_order_relaxed)) fired = true;
  waiter.Poll(looks);
}

// Open MPI's blocking sends on libfabric loop with a lock of its own, which we cannot see released.
// Other threads do not block on it, but need its holder awake to read the network for them.
constinit std::atomic<int> polling_with_lock = 0;

int OnOpenMpiRound() {
  if (polling_with_lock.load(std::memory_order_relaxed) != 0 && !waiter.sleepy())
    node.Ring(node.self());
  Poll(1 + std::exchange(network_polls, 0) / kNetworkPollsPerLook);
  return 0;
}

int OnYield() {
  OnNetworkPolled(false);  // like the network, it may be called with a lock held
  return asked_for_yields ? 0 : sched_yield();
}

int OnUnlock(pthread_mutex_t* mutex) {
  const int error = pthread_mutex_unlock(mutex);
  if (std::exchange(polls_under_lock, 0) != 0) Poll(1);
  return error;
}

unsigned (*real_ucx_progress)(void*) = nullptr;

unsigned OnUcxProgress(void* worker) {
  const unsigned events = real_ucx_progress(worker);
  OnNetworkPolled(events != 0);
  return events;
}

}  // namespace

void OnNetworkPolled(bool found) {
  if (!waiter.in_call()) return;
  if (found) return waiter.NoteTraffic();
  if (network_polls < kNetworkPollsPerRound) {
    ++network_polls;
  } else if (process.multithreaded && has_open_mpi_loop) {
    ++polling_with_lock;
    Poll(1);
    --polling_with_lock;
  } else if (process.multithreaded && polls_under_lock < kPollsUnderLock) {
    ++polls_under_lock;  // MPICH's other threads need that lock, so OnUnlock polls for us
  } else if (!process.multithreaded || HasHookFired()) {
    // Nobody needs the lock, or else this loop keeps it to the end whether we sleep or not.
    Poll(1);
  }
}

void PrepareProgressHooks() {
  const auto is_intels = [](std::string_view name) { return name.starts_with("I_MPI_"); };
  if (std::ranges::any_of(library.object().Exports(), is_intels)) ConfigureIntelMpi();
  StartHookingFabrics();
}

void InstallProgressHooks() {
  StopHookingFabrics();
  for (const char* variable : variables_set) unsetenv(variable);
  // Open MPI's components add themselves to its loop through this function, and so do we.
  void* add_to_loop = library.Function("opal_progress_register");
  has_open_mpi_loop = add_to_loop != nullptr && CallAt(add_to_loop, OnOpenMpiRound) == 0;
  if (!has_open_mpi_loop) {
    library.object().Redirect("sched_yield", reinterpret_cast<void*>(OnYield));
    if (process.multithreaded) {
      library.object().Redirect("pthread_mutex_unlock", reinterpret_cast<void*>(OnUnlock));
    }
  }
  // Only MPI's own calls are redirected. Other users of UCX in the process never meet us.
  for (const LoadedObject& object : LoadedObject::All()) {
    const bool is_mpi = object.path() == library.object().path() ||
                        (has_open_mpi_loop && object.Imports("opal_progress"));
    if (!is_mpi) continue;
    if (void* real = object.Find("ucp_worker_progress")) {
      real_ucx_progress = reinterpret_cast<unsigned (*)(void*)>(real);
      object.Redirect("ucp_worker_progress", reinterpret_cast<void*>(OnUcxProgress));
    }
  }
}

bool HasHookFired() { return fired; }

bool MpiYields() {
  const auto* yields = static_cast<bool*>(library.Variable("opal_progress_yield_when_idle"));
  return yields != nullptr && *yields;
}

}  // namespace lull::wait
