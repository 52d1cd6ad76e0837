// The program's own MPI library. The drop-in links none, so it can never bring a second one: it
// finds the definitions that the loader would have used had the drop-in not been there.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>
#include <optional>

#include "mpi/abi.h"
#include "mpi/loaded_object.h"

namespace lull::wait {

// What the code at `caller` would have got for `name`: the next global definition, or one in the
// libraries that were loaded privately with that code. Null if there is none.
void* DefinitionFor(const void* caller, const char* name);

// The same, but as a last resort in any library. `caller` is wrong after a tail call.
void* AnyDefinition(const void* caller, const char* name);

// Libraries such as the serial MUMPS bring a stand-in for MPI, perhaps beside the real one.
bool UsesStandIn(const void* caller);

class Library {
 public:
  // Settles on the MPI that `caller` uses, unless that is done. False if none is loaded.
  //
  // The drop-in exports the functions of the newest MPI. Here it withdraws those that this MPI
  // lacks, because programs such as mpi4py test for them by weak references.
  bool Open(const void* caller);

  // These need Open to have succeeded.
  const LoadedObject& object() const { return *object_; }
  bool Defines(const char* name) const { return object_->Defines(name); }
  bool Has(const char* function) const { return Function(function) != nullptr; }
  void* Function(const char* name) const;
  void* Variable(const char* name) const;

  // The MPI's own function behind `name`, such as "MPI_Send". Ends the process if there is none.
  void* Real(const char* name);

  // A profiler's `name` if the program links one, which will call our PMPI function in turn.
  void* ProfilerOr(const char* name, void* otherwise);

 private:
  void WithdrawMissingFunctions() const;

  std::mutex mutex_;
  std::optional<LoadedObject> object_;
};

inline constinit Library library;

// A string as a template argument.
template <size_t kSize>
struct FunctionName {
  constexpr FunctionName(const char (&given)[kSize]) { std::copy_n(given, kSize, text.begin()); }

  std::array<char, kSize> text;
};

// Remembers what `find` returns on the first call.
template <class Find>
void* Cached(std::atomic<void*>& cache, Find find) {
  void* address = cache.load(std::memory_order_relaxed);
  if (address == nullptr) [[unlikely]] {
    cache.store(address = find(), std::memory_order_relaxed);
  }
  return address;
}

template <FunctionName kName>
inline constinit std::atomic<void*> real_function = nullptr;

inline uint64_t ForCall(Handle handle) { return abi.ToRegister(handle); }
auto ForCall(auto argument) { return argument; }

template <class... Arguments>
int CallAt(void* function, Arguments... arguments) {
  return reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
}

// Calls the MPI's own function, past all wrappers:  Pmpi<"MPI_Comm_rank">(comm, &rank)
template <FunctionName kName, class... Arguments>
int Pmpi(Arguments... arguments) {
  return CallAt(Cached(real_function<kName>, [] { return library.Real(kName.text.data()); }),
                ForCall(arguments)...);
}

}  // namespace lull::wait
