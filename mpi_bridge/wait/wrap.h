// Defines an MPI function in terms of the real one.
//
//   WRAP(Send, (buffer, count, type, to, tag, comm), Sending(to, comm).During(call))
//
// The parameters take their types from mpi.h, and `call` runs the real function with them. Both
// MPI_Send and PMPI_Send are defined, since Fortran bindings and profilers call the second. A call
// that MPI, or one of its callbacks, makes from within another goes straight through.
#pragma once

#include <dlfcn.h>
#include <mpi.h>

#include <tuple>

#include "node.h"
#include "process.h"

namespace lull::wait {

inline constinit thread_local bool inside_wrapper = false;

class Inside {
 public:
  explicit Inside(const char* call) {
    latest_call = call;
    inside_wrapper = true;
    // That thread may hold MPI's lock, or be the one that makes progress for all.
    if (process.asleep_inside.load(std::memory_order_relaxed) != 0) node.own().bell.Ring();
  }
  ~Inside() { inside_wrapper = false; }
};

template <class... Parameters>
std::tuple<Parameters...> ParametersOf(int (*)(Parameters...));

template <class Function, size_t kIndex>
using Parameter = std::tuple_element_t<kIndex, decltype(ParametersOf(std::declval<Function*>()))>;

}  // namespace lull::wait

// Gives each name its type. The preprocessor cannot recurse, so the list is rescanned 16 times.
#define LULL_UNPACK(...) __VA_ARGS__
#define LULL_RESCAN4(...) LULL_UNPACK(LULL_UNPACK(LULL_UNPACK(LULL_UNPACK(__VA_ARGS__))))
#define LULL_RESCAN(...) LULL_RESCAN4(LULL_RESCAN4(LULL_RESCAN4(LULL_RESCAN4(__VA_ARGS__))))
#define LULL_NOTHING
#define LULL_TYPED_AGAIN() LULL_TYPED_FROM
#define LULL_TYPED_FROM(function, index, name, ...)                     \
  ::lull::wait::Parameter<decltype(function), (index)> name __VA_OPT__( \
      , LULL_TYPED_AGAIN LULL_NOTHING()(function, (index) + 1, __VA_ARGS__))
#define LULL_TYPED(function, ...) __VA_OPT__(LULL_RESCAN(LULL_TYPED_FROM(function, 0, __VA_ARGS__)))
#define LULL_STRIP(...) __VA_ARGS__

// As WRAP, but `condition` says when the expression takes over.
#define WRAP_IF(condition, name, parameters, ...)                                              \
  static decltype(&PMPI_##name) real_##name = [](auto... arguments) {                          \
    real_##name = reinterpret_cast<decltype(&PMPI_##name)>(dlsym(RTLD_NEXT, "PMPI_" #name));   \
    return real_##name(arguments...);                                                          \
  };                                                                                           \
  [[gnu::noinline]] static int Wrapped##name(LULL_TYPED(PMPI_##name, LULL_STRIP parameters)) { \
    const auto call = [&] { return real_##name parameters; };                                  \
    const Inside inside("MPI_" #name);                                                         \
    return __VA_ARGS__;                                                                        \
  }                                                                                            \
  extern "C" [[gnu::visibility("default")]] int PMPI_##name(                                   \
      LULL_TYPED(PMPI_##name, LULL_STRIP parameters)) {                                        \
    return (condition) && !inside_wrapper ? Wrapped##name parameters : real_##name parameters; \
  }                                                                                            \
  extern "C" [[gnu::visibility("default"), gnu::alias("PMPI_" #name)]] int MPI_##name(         \
      LULL_TYPED(PMPI_##name, LULL_STRIP parameters));

#define WRAP(...) WRAP_IF(process.active.load(std::memory_order_relaxed), __VA_ARGS__)

// For a function that since MPI 4 has a twin with large counts.
#if MPI_VERSION >= 4
#define WRAP_COUNTED(name, ...) WRAP(name, __VA_ARGS__) WRAP(name##_c, __VA_ARGS__)
#else
#define WRAP_COUNTED WRAP
#endif
