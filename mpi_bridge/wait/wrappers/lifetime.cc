// MPI_Init and MPI_Finalize.
#include <lull/lull.h>
#include <sched.h>
#include <unistd.h>

#include <cstdio>
#include <utility>

#include "launcher.h"
#include "node/comm_peers.h"
#include "node/daemon.h"
#include "sleep/progress_hooks.h"
#include "wrappers/wrap.h"

namespace lull::wait {
namespace {

bool initializing = false;
Handle alone;  // our own copy of MPI_COMM_SELF, on which a probe finds nothing and cannot fail

// MPI_Init has just brought all ranks together, so one that stays away is not going to come.
constexpr std::chrono::seconds kRollCall{20};

// All our messages go over this copy. MPICH changes its algorithms after a number of collectives on
// a communicator, so ours on MPI_COMM_WORLD would change when the program's block, and their sums.
Handle CopyWorld() {
  Handle world;
  Handle request;
  Pmpi<"MPI_Comm_idup">(abi.comm_world, &world, &request);
  const Clock::time_point deadline = Clock::now() + kRollCall;
  for (int done = 0; Pmpi<"MPI_Test">(&request, &done, abi.status_ignore), done == 0;
       sched_yield()) {
    if (Clock::now() < deadline) continue;
    Refuse(LULL_UNSUPPORTED,
           "some ranks run without the drop-in; put `lull exec` before every program on mpirun's "
           "command line");
  }
  return world;
}

class SpinningWait final : public Wait {
  Outlook Foresee() const override { return {.imminent = true}; }
};

// Rank 1 keeps rank 0 waiting, for longer each time, until a hook fires there. Usually one of
// the first two exchanges does it.
void CheckHooks(Handle world) {
  if (process.rank > 1 || node.board().shape.ranks == 1) return;
  const auto exchange = [&](int& micros) {
    const int other = 1 - process.rank;
    return waiter.During(SpinningWait(), [&] {
      return Pmpi<"MPI_Sendrecv_replace">(&micros, sizeof micros, abi.byte, other, 0, other, 0,
                                          world, abi.status_ignore);
    });
  };
  constexpr int kOver = -1;
  if (process.rank == 1) {
    for (int micros = 0; exchange(micros) == kSuccess && micros != kOver;) usleep(micros);
    return;
  }
  for (int micros : {200, 2'000, 20'000, 200'000, 0}) {
    if (!HasHookFired()) exchange(micros);
  }
  int over = kOver;
  exchange(over);
  if (HasHookFired()) return;
  std::fputs(
      "lull: this MPI offers no way to sleep in its blocking calls, so ranks spin as usual\n",
      stderr);
}

// MPI deletes the attributes of MPI_COMM_SELF in reverse order, so this runs after the callbacks
// of the program and its libraries, which other ranks may be waiting for.
int AwaitOtherRanks(Handle /*self*/, int /*key*/, void* /*attribute*/, void* /*extra*/) {
  process.active = false;
  Enter("MPI_Finalize", false);
  node.own().finalizing = true;
  SlotId missing = 0;
  const auto all_here = [&] {
    while (missing < node.size() && node[missing].finalizing) ++missing;
    return missing == node.size();
  };
  if (all_here()) node.RingAll();
  waiter.Begin(Wait());
  for (int polls = 0, found = 0; !all_here(); waiter.Poll()) {
    // Others may still need this rank's MPI to finish what it has sent.
    Pmpi<"MPI_Iprobe">(abi.any_source, abi.any_tag, alone, &found, abi.status_ignore);
    if (++polls % 8 == 0 && !node.IsAlive(missing)) ++missing;
  }
  waiter.End();
  Pmpi<"MPI_Comm_free">(&alone);
  node.RingAll();
  node.Ring(kSomewhere);
  if (process.may_miss_rings || process.spans_nodes) waiter.BeginInCall(Wait());
  return kSuccess;
}

void Start() {
  int threading = 0;
  Pmpi<"MPI_Query_thread">(&threading);
  process.multithreaded = IsThreadMultiple(threading);
  InstallProgressHooks();
  Handle world = CopyWorld();
  node.Join(world);
  process.rank = static_cast<int>(node.own().rank);
  process.spans_nodes = node.board().shape.berths < node.board().shape.ranks;
  daemon.Register(world);
  PrepareCommPeers();
  Handle parent;
  Pmpi<"MPI_Comm_get_parent">(&parent);
  process.must_yield = node.crowded() && !MpiYields();
  process.watches_polls = process.settings.report || process.settings.sleep_in_polls;
  process.may_miss_rings = parent != abi.comm_null;
  CheckHooks(world);
  Pmpi<"MPI_Comm_free">(&world);

  int key = 0;
  Pmpi<"MPI_Comm_dup">(abi.comm_self, &alone);
  Pmpi<"MPI_Comm_create_keyval">(CopyNothing, AwaitOtherRanks, &key, nullptr);
  Pmpi<"MPI_Comm_set_attr">(abi.comm_self, key, nullptr);
  process.active = true;
}

// `name` may lead to a profiler, which then calls the PMPI function here.
void* NextDefinition(const void* caller, const char* name) {
  void* next = DefinitionFor(caller, name);
  if (next == nullptr && library.Open(caller)) next = library.Function(name);
  return next != nullptr ? next : library.Real(name);
}

template <class... Arguments>
int Initialize(const void* caller, const char* name, Arguments... arguments) {
  const auto call = [&] { return CallAt(NextDefinition(caller, name), arguments...); };
  if (UsesStandIn(caller) || !library.Open(caller) || std::exchange(initializing, true)) {
    return call();
  }
  const std::optional<Abi> recognized = RecognizeAbi();
  if (!recognized) {
    if (IsFirstRank()) {
      std::fputs("lull: this MPI is not of a kind that Lull knows, so ranks spin as usual\n",
                 stderr);
    }
    return call();
  }
  abi = *recognized;
  process.settings = ReadSettings();
  PrepareProgressHooks();
  const int code = call();
  if (code == kSuccess) Start();
  return code;
}

int Finalize(const void* caller, const char* name) {
  void* next = NextDefinition(caller, name);
  static bool finalizing = false;
  if (!IsActive() || UsesStandIn(caller) || std::exchange(finalizing, true)) return CallAt(next);
  waiter.End();
  const int code = CallAt(next);
  waiter.End();
  daemon.Leave();
  if (process.settings.report) PrintReport();
  return code;
}

// This is where a program that loads its MPI late, and never calls MPI_Init, first meets us.
template <class... Arguments>
int StartSession(const void* caller, const char* name, Arguments... arguments) {
  constexpr int kSomeError = 1;
  if (!library.Open(caller) || !library.Has(name)) return kSomeError;
  static std::atomic<bool> said = false;
  if (!initializing && IsFirstRank() && !said.exchange(true)) {
    std::fputs("lull: the drop-in starts in MPI_Init; with sessions alone, ranks spin as usual\n",
               stderr);
  }
  return CallAt(library.Function(name), arguments...);
}

}  // namespace

// clang-format off
#define FORWARD(name, parameters, function, ...)                         \
  LULL_EXPORT int name parameters {                                      \
    return function(__builtin_return_address(0), __func__ __VA_OPT__(,) __VA_ARGS__); \
  }
#define FORWARD_BOTH(name, ...) FORWARD(name, __VA_ARGS__) FORWARD(P##name, __VA_ARGS__)

FORWARD_BOTH(MPI_Init, (int* count, char*** arguments), Initialize, count, arguments)
FORWARD_BOTH(MPI_Init_thread, (int* count, char*** arguments, int wanted, int* given),
             Initialize, count, arguments, wanted, given)
FORWARD_BOTH(MPI_Finalize, (), Finalize)
FORWARD_BOTH(MPI_Session_init, (uint64_t info, uint64_t handler, void* session),
             StartSession, info, handler, session)
// clang-format on

}  // namespace lull::wait
