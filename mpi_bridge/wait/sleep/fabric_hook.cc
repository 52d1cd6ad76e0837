#include "sleep/fabric_hook.h"

#include <dlfcn.h>
#include <sys/types.h>

#include <algorithm>
#include <string_view>
#include <utility>

#include "mpi/library.h"
#include "sleep/progress_hooks.h"

namespace lull::wait {
namespace {

// How libfabric's fid_fabric, fid_domain and fid_cq all begin. A table's first word is its size in
// bytes, and the rest are functions.
struct FabricObject {
  std::array<void*, 3> descriptor;
  void** table;
};

// Positions in fi_ops_fabric, fi_ops_domain and fi_ops_cq.
constexpr int kOpenDomain = 1;
constexpr int kOpenQueue = 2;
constexpr int kReadQueue = 1;

// A provider that is layered on another opens a fabric of its own, which must stay as it is.
constinit thread_local bool hooking = false;

// The copy is never freed. The function that it replaces is kept in the word before it.
template <class Function>
void Replace(FabricObject* object, int position, Function* function) {
  const size_t words =
      static_cast<uint32_t>(reinterpret_cast<size_t>(object->table[0])) / sizeof(void*);
  void** const block = new void*[1 + words];
  void** const copy = block + 1;
  std::copy_n(object->table, words, copy);
  copy[-1] = std::exchange(copy[position], reinterpret_cast<void*>(function));
  object->table = copy;
}

template <class Result, class... Arguments>
Result CallReplaced(FabricObject* object, Arguments... arguments) {
  using Function = Result(FabricObject*, Arguments...);
  return reinterpret_cast<Function*>(object->table[-1])(object, arguments...);
}

// Runs `open` for an object, and if that succeeds puts `function` in its table.
template <class Open, class Function>
int OpenAndReplace(Open open, FabricObject** opened, int position, Function* function) {
  const bool before = std::exchange(hooking, false);
  const int error = open();
  hooking = before;
  if (error == 0) Replace(*opened, position, function);
  return error;
}

ssize_t ReadQueue(FabricObject* queue, void* entries, size_t count) {
  const auto read = CallReplaced<ssize_t>(queue, entries, count);
  OnNetworkPolled(read > 0);
  return read;
}

int OpenQueue(FabricObject* domain, void* settings, FabricObject** queue, void* context) {
  return OpenAndReplace([&] { return CallReplaced<int>(domain, settings, queue, context); }, queue,
                        kReadQueue, ReadQueue);
}

int OpenDomain(FabricObject* fabric, void* settings, FabricObject** domain, void* context) {
  return OpenAndReplace([&] { return CallReplaced<int>(fabric, settings, domain, context); },
                        domain, kOpenQueue, OpenQueue);
}

int OpenFabric(void* real, void* settings, FabricObject** fabric, void* context) {
  const auto open = [&] { return CallAt(real, settings, fabric, context); };
  return hooking ? OpenAndReplace(open, fabric, kOpenDomain, OpenDomain) : open();
}

// Intel MPI loads libfabric by hand, and asks it for each function.
void* looked_up_open_fabric = nullptr;

int OpenLookedUpFabric(void* settings, FabricObject** fabric, void* context) {
  return OpenFabric(looked_up_open_fabric, settings, fabric, context);
}

void* LookUp(void* scope, const char* name, const char* version) {
  void* found = dlvsym(scope, name, version);
  if (found == nullptr || std::string_view(name) != "fi_fabric") return found;
  looked_up_open_fabric = found;
  return reinterpret_cast<void*>(OpenLookedUpFabric);
}

}  // namespace

// Exported, because Open MPI loads the component that calls it only within MPI_Init.
extern "C" [[gnu::visibility("default")]] int fi_fabric(void* settings, FabricObject** fabric,
                                                        void* context) {
  void* real = AnyDefinition(__builtin_return_address(0), "fi_fabric");
  return OpenFabric(real, settings, fabric, context);
}

void StartHookingFabrics() {
  hooking = true;
  library.object().Redirect("dlvsym", reinterpret_cast<void*>(LookUp));
}

void StopHookingFabrics() {
  hooking = false;
  library.object().Redirect("dlvsym", reinterpret_cast<void*>(dlvsym));
}

}  // namespace lull::wait
