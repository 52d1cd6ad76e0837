// Processes from outside MPI_COMM_WORLD. They share no bells with us, so from then on we nap
// lightly.
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

#include "meeting.h"
#include "wrap.h"

namespace lull::wait {
namespace {

#if defined(OMPI_MAJOR_VERSION) && OMPI_MAJOR_VERSION >= 5
constexpr const char* kEnvironmentKey = "PMIX_ENVAR";
#else
constexpr const char* kEnvironmentKey = "env";
#endif

template <class Call>
int MeetOutsiders(MPI_Comm comm, Call call) {
  process.deaf = true;
  const Circle circle = CircleOf(comm);  // which MPI_Comm_disconnect frees
  return Meeting(circle, Meeting::kOutsiders).During(call);
}

// The launcher starts spawned processes without `lull exec`. An info key of Open MPI's passes the
// drop-in and its settings on. If they do not fit, the children run as they would without us.
MPI_Info WithDropIn(MPI_Info given) {
  MPI_Info info = MPI_INFO_NULL;
  given == MPI_INFO_NULL ? PMPI_Info_create(&info) : PMPI_Info_dup(given, &info);
  std::string lines(MPI_MAX_INFO_VAL, '\0');
  int found = 0;
  PMPI_Info_get(info, kEnvironmentKey, MPI_MAX_INFO_VAL - 1, lines.data(), &found);
  lines.resize(lines.find('\0'));
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view line = *entry;
    if (line.starts_with("LD_PRELOAD=") || line.starts_with("LULL_WAIT_")) {
      lines.append(lines.empty() ? "" : "\n").append(line);
    }
  }
  if (!lines.empty() && lines.size() < MPI_MAX_INFO_VAL)
    PMPI_Info_set(info, kEnvironmentKey, lines.c_str());
  return info;
}

// `infos` is changed for the length of the call. It is valid only at the root.
template <class Call>
int Spawn(int count, const MPI_Info*& infos, int root, MPI_Comm comm, Call call) {
  std::vector<MPI_Info> extended;
  if (infos != nullptr && CircleOf(comm).SlotOf(root) == node.self()) {
    for (int at = 0; at < count; ++at) extended.push_back(WithDropIn(infos[at]));
    infos = extended.data();
  }
  const int code = MeetOutsiders(comm, call);
  for (MPI_Info& info : extended) PMPI_Info_free(&info);
  return code;
}

template <class Call>
int SpawnOne(MPI_Info& info, int root, MPI_Comm comm, Call call) {
  const MPI_Info* infos = &info;
  return Spawn(1, infos, root, comm, [&] {
    info = *infos;
    return call();
  });
}

}  // namespace

// clang-format off
WRAP(Comm_spawn, (program, arguments, size, info, root, comm, made, codes),
     SpawnOne(info, root, comm, call))
WRAP(Comm_spawn_multiple, (count, programs, arguments, sizes, infos, root, comm, made, codes),
     Spawn(count, infos, root, comm, call))
WRAP(Comm_accept, (port, info, root, comm, made), MeetOutsiders(comm, call))
WRAP(Comm_connect, (port, info, root, comm, made), MeetOutsiders(comm, call))
WRAP(Comm_join, (socket, made), MeetOutsiders(MPI_COMM_SELF, call))
WRAP(Comm_disconnect, (comm), MeetOutsiders(comm != nullptr ? *comm : MPI_COMM_NULL, call))
// clang-format on

}  // namespace lull::wait
