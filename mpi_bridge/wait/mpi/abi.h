// The binary interface of the program's MPI. The drop-in includes no mpi.h, because one build
// serves three interfaces: Open MPI's, MPICH's (also Intel's, Cray's and MVAPICH's) and the
// standard one of MPI 5. Their functions take the same arguments. They differ in the width of a
// handle and in the values of constants, and both are here.
#pragma once

#include <bit>
#include <cstdint>
#include <optional>

namespace lull::wait {

// So every argument fills one register or stack slot, and a narrow handle is the start of a wide
// one.
static_assert(sizeof(void*) == 8 && std::endian::native == std::endian::little);

// A communicator, group, datatype, request, window, operation or info. An MPI function may be given
// the address of an empty one to fill.
struct Handle {
  bool operator==(const Handle&) const = default;
  bool operator<(Handle other) const { return bits < other.bits; }

  uint64_t bits = 0;
};

// The same in all three.
inline constexpr int kSuccess = 0;
inline constexpr int kUndefined = -32766;

// MPI_THREAD_MULTIPLE is 3 in the older two, 4096 in the standard one, and 7 in drafts of that.
constexpr bool IsThreadMultiple(int level) { return level == 3 || level == 7 || level == 4096; }

struct Abi {
  enum Family { kOpenMpi, kMpich, kStandard };

  // MPICH's handles are ints, and the rest of a register that holds one may be anything.
  Handle FromRegister(uint64_t bits) const { return {bits & handle_mask}; }
  uint64_t ToRegister(Handle handle) const {
    return family == kMpich ? static_cast<int32_t>(handle.bits) : handle.bits;
  }
  Handle FromArray(const void* handles, int64_t at = 0) const {
    return {family == kMpich ? static_cast<const uint32_t*>(handles)[at]
                             : static_cast<const uint64_t*>(handles)[at]};
  }

  Family family = kStandard;
  uint64_t handle_mask = ~uint64_t{0};
  Handle comm_world, comm_self, comm_null, group_null, win_null, info_null, request_null;
  Handle datatype_null, byte, bitwise_or;
  uintptr_t file_null = 0;  // a file is a pointer in all three
  uintptr_t in_place = 0;
  uintptr_t status_ignore = 0;
  int any_source = 0, any_tag = 0, proc_null = 0, root = 0;
  int comm_type_shared = 0;
};

// Valid from MPI_Init on, if the drop-in is active.
inline constinit Abi abi;

// Goes by what the program's MPI exports. It may be called before MPI_Init.
std::optional<Abi> RecognizeAbi();

}  // namespace lull::wait
