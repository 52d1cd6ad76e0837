#include "mpi/abi.h"

#include "mpi/library.h"

namespace lull::wait {
namespace {

// Its handles are the addresses of objects that it exports.
Abi OpenMpiAbi() {
  const auto address = [](const char* name) {
    return Handle{reinterpret_cast<uintptr_t>(library.Variable(name))};
  };
  return {.family = Abi::kOpenMpi,
          .comm_world = address("ompi_mpi_comm_world"),
          .comm_self = address("ompi_mpi_comm_self"),
          .comm_null = address("ompi_mpi_comm_null"),
          .group_null = address("ompi_mpi_group_null"),
          .win_null = address("ompi_mpi_win_null"),
          .info_null = address("ompi_mpi_info_null"),
          .request_null = address("ompi_request_null"),
          .datatype_null = address("ompi_mpi_datatype_null"),
          .byte = address("ompi_mpi_byte"),
          .bitwise_or = address("ompi_mpi_op_bor"),
          .file_null = address("ompi_mpi_file_null").bits,
          .in_place = 1,
          .status_ignore = 0,
          .any_source = -1,
          .any_tag = -1,
          .proc_null = -2,
          .root = -4,
          .comm_type_shared = 0};
}

constexpr Abi kMpichAbi{.family = Abi::kMpich,
                        .handle_mask = 0xffffffff,
                        .comm_world = {0x44000000},
                        .comm_self = {0x44000001},
                        .comm_null = {0x04000000},
                        .group_null = {0x08000000},
                        .win_null = {0x20000000},
                        .info_null = {0x1c000000},
                        .request_null = {0x2c000000},
                        .datatype_null = {0x0c000000},
                        .byte = {0x4c00010d},
                        .bitwise_or = {0x58000008},
                        .file_null = 0,
                        .in_place = ~uintptr_t{0},
                        .status_ignore = 1,
                        .any_source = -2,
                        .any_tag = -1,
                        .proc_null = -1,
                        .root = -3,
                        .comm_type_shared = 1};

constexpr Abi kStandardAbi{.family = Abi::kStandard,
                           .comm_world = {0x101},
                           .comm_self = {0x102},
                           .comm_null = {0x100},
                           .group_null = {0x108},
                           .win_null = {0x110},
                           .info_null = {0x130},
                           .request_null = {0x180},
                           .datatype_null = {0x200},
                           .byte = {0x247},
                           .bitwise_or = {0x29},
                           .file_null = 0x118,
                           .in_place = 1,
                           .status_ignore = 0,
                           .any_source = -1,
                           .any_tag = -2,
                           .proc_null = -3,
                           .root = -4,
                           .comm_type_shared = 221};

}  // namespace

std::optional<Abi> RecognizeAbi() {
  // An MPI that has this function, but is built for an interface of its own, answers -1.
  int major = -1;
  int minor = -1;
  if (library.Has("PMPI_Abi_get_version")) Pmpi<"MPI_Abi_get_version">(&major, &minor);
  if (major >= 0) return major == 1 ? std::optional(kStandardAbi) : std::nullopt;
  // A layer that translates for another MPI has that one's symbols too, but does not define them.
  if (library.Defines("ompi_mpi_comm_world")) return OpenMpiAbi();
  if (library.Defines("MPIR_Dup_fn")) return kMpichAbi;  // what its mpi.h calls MPI_DUP_FN
  return std::nullopt;
}

}  // namespace lull::wait
