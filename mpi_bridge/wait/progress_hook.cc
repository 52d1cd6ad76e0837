#include "progress_hook.h"

#include <dlfcn.h>

#include "waiter.h"

namespace lull::wait {
namespace {

void PollCurrent() {
  if (Waiter* waiter = Waiter::current) waiter->Poll();
}

}  // namespace

#ifdef OPEN_MPI

// Open MPI's components add themselves to its progress loop through this function, and so do we.
bool InstallProgressHook() {
  using Callback = int (*)();
  auto* add = reinterpret_cast<int (*)(Callback)>(dlsym(RTLD_DEFAULT, "opal_progress_register"));
  return add != nullptr && add([] { return PollCurrent(), 0; }) == 0;
}

bool MpiYields() {
  const auto* yields = static_cast<bool*>(dlsym(RTLD_DEFAULT, "opal_progress_yield_when_idle"));
  return yields != nullptr && *yields;
}

#else

// MPICH keeps its loop to itself, but when it is built on UCX, it calls this in every round.
extern "C" __attribute__((visibility("default"))) unsigned ucp_worker_progress(void* worker) {
  static auto* const real = reinterpret_cast<unsigned (*)(void*)>(dlsym(RTLD_NEXT, __func__));
  const unsigned events = real(worker);
  if (events == 0) PollCurrent();
  return events;
}

bool InstallProgressHook() { return dlsym(RTLD_NEXT, "ucp_worker_progress") != nullptr; }

bool MpiYields() { return false; }

#endif

}  // namespace lull::wait
