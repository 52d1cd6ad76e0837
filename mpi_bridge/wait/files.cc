// MPI-IO. Its collectives wait for latecomers like any other, and nothing rings when a disk is
// done.
#include "meeting.h"
#include "wrap.h"

namespace lull::wait {
namespace {

template <class Call>
int MeetAt(MPI_File file, Call call) {
  MPI_Group group = MPI_GROUP_NULL;
  if (file != MPI_FILE_NULL) PMPI_File_get_group(file, &group);
  const Circle circle = CircleOfGroup(group);
  if (group != MPI_GROUP_NULL) PMPI_Group_free(&group);
  return Meeting(circle, Meeting::kSome).During(call);
}

int Started(int code) {
  process.deaf = true;
  return code;
}

}  // namespace

// clang-format off
WRAP(File_open, (comm, name, mode, info, file), Meeting(CircleOf(comm), Meeting::kAll).During(call))
WRAP(File_close, (file), MeetAt(file != nullptr ? *file : MPI_FILE_NULL, call))
WRAP(File_sync, (file), MeetAt(file, call))
WRAP(File_set_size, (file, size), MeetAt(file, call))
WRAP(File_set_view, (file, start, unit, layout, format, info), MeetAt(file, call))

#define WRAP_DIRECTION(verb)                                                                      \
  WRAP_COUNTED(File_##verb##_all, (file, data, count, type, status), MeetAt(file, call))          \
  WRAP_COUNTED(File_##verb##_ordered, (file, data, count, type, status), MeetAt(file, call))      \
  WRAP_COUNTED(File_##verb##_at_all, (file, at, data, count, type, status), MeetAt(file, call))   \
  WRAP_COUNTED(File_i##verb, (file, data, count, type, request), Started(call()))                 \
  WRAP_COUNTED(File_i##verb##_all, (file, data, count, type, request), Started(call()))           \
  WRAP_COUNTED(File_i##verb##_shared, (file, data, count, type, request), Started(call()))        \
  WRAP_COUNTED(File_i##verb##_at, (file, at, data, count, type, request), Started(call()))        \
  WRAP_COUNTED(File_i##verb##_at_all, (file, at, data, count, type, request), Started(call()))
WRAP_DIRECTION(read)
WRAP_DIRECTION(write)
// clang-format on

}  // namespace lull::wait
