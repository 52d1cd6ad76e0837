// MPI-IO. Its collectives wait for latecomers like any other, and nothing rings when a disk is
// done.
#include "sleep/collective_wait.h"
#include "wrappers/wrap.h"

namespace lull::wait {
namespace {

template <class Call>
int MeetAt(const void* file, Call call) {
  Handle group = abi.group_null;
  if (file != nullptr && reinterpret_cast<uintptr_t>(file) != abi.file_null) {
    Pmpi<"MPI_File_get_group">(file, &group);
  }
  CommPeers peers = PeersOfGroup(group);
  if (group != abi.group_null) Pmpi<"MPI_Group_free">(&group);
  return RunCollective(std::move(peers), CollectiveWait::kSome, call);
}

template <class Call>
int Close(void* const* file, Call call) {
  return MeetAt(file != nullptr ? *file : nullptr, call);
}

int Started(int code) {
  process.may_miss_rings = true;
  return code;
}

}  // namespace

// clang-format off
WRAP(MPI_File_open, (comm, name, mode, info, file), CollectiveWait(PeersOf(comm), CollectiveWait::kAll).Run(call))
WRAP(MPI_File_close, (file), Close(file, call))
WRAP(MPI_File_sync, (file), MeetAt(file, call))
WRAP(MPI_File_set_size, (file, size), MeetAt(file, call))
WRAP(MPI_File_preallocate, (file, size), MeetAt(file, call))
WRAP(MPI_File_set_info, (file, info), MeetAt(file, call))
WRAP(MPI_File_set_atomicity, (file, atomic), MeetAt(file, call))
WRAP(MPI_File_seek_shared, (file, offset, whence), MeetAt(file, call))
WRAP(MPI_File_set_view, (file, start, unit, layout, format, info), MeetAt(file, call))

#define WRAP_DIRECTION(verb)                                                                      \
  WRAP_COUNTED(MPI_File_##verb##_all, (file, data, count, type, status), MeetAt(file, call))          \
  WRAP_COUNTED(MPI_File_##verb##_ordered, (file, data, count, type, status), MeetAt(file, call))      \
  WRAP_COUNTED(MPI_File_##verb##_at_all, (file, at, data, count, type, status), MeetAt(file, call))   \
  WRAP_COUNTED(MPI_File_i##verb, (file, data, count, type, request), Started(call()))                 \
  WRAP_COUNTED(MPI_File_i##verb##_all, (file, data, count, type, request), Started(call()))           \
  WRAP_COUNTED(MPI_File_i##verb##_shared, (file, data, count, type, request), Started(call()))        \
  WRAP_COUNTED(MPI_File_i##verb##_at, (file, at, data, count, type, request), Started(call()))        \
  WRAP_COUNTED(MPI_File_i##verb##_at_all, (file, at, data, count, type, request), Started(call()))    \
  WRAP_COUNTED(MPI_File_##verb##_all_begin, (file, data, count, type), MeetAt(file, call))        \
  WRAP_COUNTED(MPI_File_##verb##_ordered_begin, (file, data, count, type), MeetAt(file, call))    \
  WRAP_COUNTED(MPI_File_##verb##_at_all_begin, (file, at, data, count, type), MeetAt(file, call)) \
  WRAP(MPI_File_##verb##_all_end, (file, data, status), MeetAt(file, call))                       \
  WRAP(MPI_File_##verb##_ordered_end, (file, data, status), MeetAt(file, call))                   \
  WRAP(MPI_File_##verb##_at_all_end, (file, data, status), MeetAt(file, call))
WRAP_DIRECTION(read)
WRAP_DIRECTION(write)
// clang-format on

}  // namespace lull::wait
