// Processes from outside MPI_COMM_WORLD. They share no bells with us, so from then on we nap
// lightly.
#include <unistd.h>

#include <string>
#include <string_view>
#include <vector>

#include "sleep/collective_wait.h"
#include "wrappers/wrap.h"

namespace lull::wait {
namespace {

// MPI_MAX_INFO_VAL in Open MPI.
constexpr int kLongestInfoValue = 256;

template <class Call>
int MeetOutsiders(Handle comm, Call call) {
  process.may_miss_rings = true;
  return RunCollective(PeersOf(comm), CollectiveWait::kOutsiders, call);
}

// The launcher starts spawned processes without `lull exec`. An info key of Open MPI's passes the
// drop-in and its settings on. If they do not fit, the children run as they would without us.
Handle WithDropIn(Handle given) {
  const bool before_version_5 = !library.Has("PMPI_Session_init");
  const char* key = before_version_5 ? "env" : "PMIX_ENVAR";
  Handle info;
  given == abi.info_null ? Pmpi<"MPI_Info_create">(&info) : Pmpi<"MPI_Info_dup">(given, &info);
  std::string lines(kLongestInfoValue, '\0');
  int found = 0;
  Pmpi<"MPI_Info_get">(info, key, kLongestInfoValue - 1, lines.data(), &found);
  lines.resize(lines.find('\0'));
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view line = *entry;
    if (line.starts_with("LD_PRELOAD=") || line.starts_with("LULL_WAIT_")) {
      lines.append(lines.empty() ? "" : "\n").append(line);
    }
  }
  if (!lines.empty() && lines.size() < kLongestInfoValue) {
    Pmpi<"MPI_Info_set">(info, key, lines.c_str());
  }
  return info;
}

bool PassesDropInOn(int root, Handle comm) {
  return abi.family == Abi::kOpenMpi && PeersOf(comm).SlotOf(root) == node.self();
}

// These two change the info argument that `call` passes on. It is valid only at the root.
template <class Call>
int Spawn(Argument<int>& info, int root, Handle comm, Call call) {
  if (!PassesDropInOn(root, comm)) return MeetOutsiders(comm, call);
  Handle extended = WithDropIn(info);
  info.bits = extended.bits;
  const int code = MeetOutsiders(comm, call);
  Pmpi<"MPI_Info_free">(&extended);
  return code;
}

template <class Call>
int SpawnMultiple(int count, Argument<int>& infos, int root, Handle comm, Call call) {
  const Handles given = infos;
  if (!PassesDropInOn(root, comm) || given.array == nullptr) return MeetOutsiders(comm, call);
  std::vector<Handle> extended(std::max(count, 0));
  for (int at = 0; at < count; ++at) extended[at] = WithDropIn(given[at]);
  infos.bits = reinterpret_cast<uintptr_t>(extended.data());
  const int code = MeetOutsiders(comm, call);
  for (Handle& info : extended) Pmpi<"MPI_Info_free">(&info);
  return code;
}

template <class Call>
int Disconnect(Handles comm, Call call) {
  return MeetOutsiders(comm.FirstOr(abi.comm_null), call);
}

}  // namespace

// clang-format off
WRAP(MPI_Comm_spawn, (program, arguments, size, info, root, comm, made, codes),
     Spawn(info, root, comm, call))
WRAP(MPI_Comm_spawn_multiple, (count, programs, arguments, sizes, infos, root, comm, made, codes),
     SpawnMultiple(count, infos, root, comm, call))
WRAP(MPI_Comm_accept, (port, info, root, comm, made), MeetOutsiders(comm, call))
WRAP(MPI_Comm_connect, (port, info, root, comm, made), MeetOutsiders(comm, call))
WRAP(MPI_Comm_join, (socket, made), MeetOutsiders(abi.comm_self, call))
WRAP(MPI_Comm_disconnect, (comm), Disconnect(comm, call))
// clang-format on

}  // namespace lull::wait
