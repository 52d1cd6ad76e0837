// Defines an MPI function in terms of the real one.
//
//   WRAP(MPI_Send, (buffer, count, type, to, tag, comm), Send(count, type, {to, tag, comm}, call))
//
// Each parameter is an Argument, and `call` runs the real function with them. Both MPI_Send and
// PMPI_Send are defined, since Fortran bindings and profilers call the second.
#pragma once

#include "mpi/library.h"
#include "process.h"
#include "sleep/polling.h"
#include "sleep/waiter.h"

namespace lull::wait {

// A number of elements. It is an int, except in the functions of MPI 4 whose names end in _c.
struct Count {
  operator int64_t() const { return value; }

  int64_t value;
};

// An array of those.
struct Counts {
  int64_t operator[](int64_t at) const {
    return large ? static_cast<const int64_t*>(array)[at] : static_cast<const int*>(array)[at];
  }

  const void* array;
  bool large;
};

// An array of handles, or the address of one.
struct Handles {
  Handle operator[](int64_t at) const { return abi.FromArray(array, at); }
  // The first, or `null` if the program gave no address.
  Handle FirstOr(Handle null) const { return array != nullptr ? (*this)[0] : null; }

  const void* array;
};

// An argument as it came, in a register or stack slot. It is passed on untouched, whatever the MPI,
// and is read as the type that a wrapper asks for.
template <class CountType>
struct Argument {
  operator int() const { return static_cast<int>(bits); }
  operator Handle() const { return abi.FromRegister(bits); }
  operator Count() const { return {static_cast<CountType>(bits)}; }
  operator Counts() const { return {*this, sizeof(CountType) > sizeof(int)}; }
  operator Handles() const { return {*this}; }
  template <class Target>
  operator Target*() const {
    return reinterpret_cast<Target*>(bits);
  }

  uint64_t bits;
};

inline bool IsActive() { return process.active.load(std::memory_order_relaxed); }

// See Waiter for why a wait may be left over. That of a polling loop goes on across its polls.
inline void Enter(const char* name, bool polls) {
  if (polls ? waiter.in_call() : waiter.waiting()) waiter.End();
  waiter.call_name = name;
}

}  // namespace lull::wait

// Gives each name the type. The preprocessor cannot recurse, so the list is rescanned 16 times.
#define LULL_UNPACK(...) __VA_ARGS__
#define LULL_RESCAN4(...) LULL_UNPACK(LULL_UNPACK(LULL_UNPACK(LULL_UNPACK(__VA_ARGS__))))
#define LULL_RESCAN(...) LULL_RESCAN4(LULL_RESCAN4(LULL_RESCAN4(LULL_RESCAN4(__VA_ARGS__))))
#define LULL_NOTHING
#define LULL_TYPED_AGAIN() LULL_TYPED_FROM
#define LULL_TYPED_FROM(count_type, name, ...) \
  Argument<count_type> name __VA_OPT__(, LULL_TYPED_AGAIN LULL_NOTHING()(count_type, __VA_ARGS__))
#define LULL_TYPED(count_type, ...) LULL_RESCAN(LULL_TYPED_FROM(count_type, __VA_ARGS__))
#define LULL_STRIP(...) __VA_ARGS__
#define LULL_EXPORT extern "C" [[gnu::visibility("default")]]

// The expression takes over when `condition` holds. Otherwise the call costs a jump.
#define LULL_WRAP(count_type, polls, condition, name, parameters, ...)                            \
  [[gnu::noinline]] static int Wrapped##name(LULL_TYPED(count_type, LULL_STRIP parameters)) {     \
    const auto call = [&] { return Pmpi<#name> parameters; };                                     \
    Enter(#name, polls);                                                                          \
    return __VA_ARGS__;                                                                           \
  }                                                                                               \
  LULL_EXPORT int P##name(LULL_TYPED(count_type, LULL_STRIP parameters)) {                        \
    return (condition) ? Wrapped##name parameters : Pmpi<#name> parameters;                       \
  }                                                                                               \
  LULL_EXPORT int name(LULL_TYPED(count_type, LULL_STRIP parameters)) {                           \
    static constinit std::atomic<void*> next = nullptr;                                           \
    const auto find = [] { return library.ProfilerOr(#name, reinterpret_cast<void*>(P##name)); }; \
    return CallAt(Cached(next, find), LULL_STRIP parameters);                                     \
  }

#define WRAP(...) LULL_WRAP(int, false, IsActive(), __VA_ARGS__)

// For a function that since MPI 4 has a twin with large counts.
#define WRAP_COUNTED(name, ...) \
  WRAP(name, __VA_ARGS__) LULL_WRAP(int64_t, false, IsActive(), name##_c, __VA_ARGS__)

// For a function that programs call in a loop. Its parameter `found` points to its result.
#define WRAP_POLL(name, parameters) \
  LULL_WRAP(int, true, PollsMatter(), name, parameters, RunPoll(found, call))
