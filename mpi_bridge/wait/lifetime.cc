// MPI_Init and MPI_Finalize.
#include <link.h>
#include <lull/lull.h>

#include <cstdio>

#include "circle.h"
#include "daemon.h"
#include "progress_hook.h"
#include "waiter.h"
#include "wire/mpi_library.h"
#include "wrap.h"

namespace lull::wait {
namespace {

// A script may run a program of another MPI than the one that `lull exec` had to guess. That MPI's
// handles would crash ours, and this is the last moment to say so.
void RequireOwnMpi() {
  dl_iterate_phdr(
      [](dl_phdr_info* object, size_t /*size*/, void* /*extra*/) {
        static const char* first = nullptr;
        if (!IsMpiLibrary(object->dlpi_name)) return 0;
        if (first == nullptr) first = object->dlpi_name;
        if (first == object->dlpi_name) return 0;
        Refuse(LULL_UNSUPPORTED,
               "the drop-in and the program use different MPIs (%s and %s); put `lull exec` "
               "directly before the program, or choose with its --mpi",
               first, object->dlpi_name);
      },
      nullptr);
}

// MPI deletes the attributes of MPI_COMM_SELF in reverse order, so this runs after the callbacks
// of the program and its libraries, which other ranks may be waiting for.
int AwaitOtherRanks(MPI_Comm /*self*/, int /*key*/, void* /*attribute*/, void* /*extra*/) {
  process.active = false;
  latest_call = "MPI_Finalize";
  node.own().finalizing = true;
  SlotId missing = 0;
  const auto all_here = [&] {
    while (missing < node.size() && node[missing].finalizing) ++missing;
    return missing == node.size();
  };
  if (all_here()) node.RingAll();
  Waiter waiter;
  for (int polls = 0, found = 0; !all_here(); waiter.Poll()) {
    PMPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    if (++polls % 8 == 0 && !node.IsAlive(missing)) ++missing;
  }
  node.RingAll();
  node.Ring(kSomewhere);
  if (process.deaf || process.spans_nodes) Waiter::current = new Waiter;
  return MPI_SUCCESS;
}

template <class Call>
int Initialize(Call call) {
  RequireOwnMpi();
  process.settings = ReadSettings();
  const int code = call();
  if (code != MPI_SUCCESS) return code;

  node.Join();
  process.rank = static_cast<int>(node.own().rank);
  process.spans_nodes = node.board().shape.berths < node.board().shape.ranks;
  daemon.Register();
  PrepareCircles();
  int threading = 0;
  MPI_Comm parent = MPI_COMM_NULL;
  PMPI_Query_thread(&threading);
  PMPI_Comm_get_parent(&parent);
  process.multithreaded = threading == MPI_THREAD_MULTIPLE;
  process.must_yield = node.crowded() && !MpiYields();
  process.sleeps_outside = !InstallProgressHook() || (process.multithreaded && kHookHoldsMpiLock);
  process.watches_polls = process.settings.report || process.settings.sleep_in_polls ||
                          (process.multithreaded && kHookHoldsMpiLock);
  process.deaf = parent != MPI_COMM_NULL;

  int key = MPI_KEYVAL_INVALID;
  PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, AwaitOtherRanks, &key, nullptr);
  PMPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr);
  process.active = true;
  return code;
}

template <class Call>
int Finalize(Call call) {
  inside_wrapper = false;  // the program's callbacks may still communicate
  const int code = call();
  delete std::exchange(Waiter::current, nullptr);
  daemon.Leave();
  if (process.settings.report) PrintReport();
  return code;
}

}  // namespace

WRAP_IF(!process.active, Init, (count, arguments), Initialize(call))
WRAP_IF(!process.active, Init_thread, (count, arguments, wanted, given), Initialize(call))
WRAP(Finalize, (), Finalize(call))
#if MPI_VERSION >= 4
WRAP_IF(!process.active, Session_init, (info, handler, session),
        (std::fputs(
             "lull: the drop-in starts in MPI_Init; with MPI sessions alone, ranks spin as usual\n",
             stderr),
         call()))
#endif

}  // namespace lull::wait
