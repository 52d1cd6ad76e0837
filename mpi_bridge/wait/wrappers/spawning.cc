// Processes from outside MPI_COMM_WORLD. They share no bells with us, so from then on we nap
// lightly.
#include <unistd.h>

#include <cstdio>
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

// An info key of Open MPI's passes the drop-in and its settings on. False if they do not fit.
bool AddDropIn(Handle info) {
  const bool before_version_5 = !library.Has("PMPI_Session_init");
  const char* key = before_version_5 ? "env" : "PMIX_ENVAR";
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
  if (lines.size() >= kLongestInfoValue) return false;
  return lines.empty() || Pmpi<"MPI_Info_set">(info, key, lines.c_str()) == kSuccess;
}

// The launcher starts spawned processes without `lull exec`. So at the root, `call` is run after
// `replace` has been given infos that pass the drop-in on: to all commands, or else to none, since
// they form one world.
template <class Replace, class Call>
int Spawn(const char* program, Handles infos, int count, Handle comm, Replace replace, Call call) {
  std::vector<Handle> copies(abi.family == Abi::kOpenMpi ? count : 0);
  for (int at = 0; Handle & copy : copies) {
    const Handle given = infos[at++];
    given == abi.info_null ? Pmpi<"MPI_Info_create">(&copy) : Pmpi<"MPI_Info_dup">(given, &copy);
  }
  if (!copies.empty() && std::ranges::all_of(copies, AddDropIn)) {
    replace(copies);
  } else if (static std::atomic<bool> said = false;
             !std::string_view(program).ends_with("lull") && !said.exchange(true)) {
    std::fputs(
        "lull: spawned processes spin as usual, unless their command starts with `lull exec`\n",
        stderr);
  }
  const int code = MeetOutsiders(comm, call);
  for (Handle& copy : copies) Pmpi<"MPI_Info_free">(&copy);
  return code;
}

bool IsRoot(int root, Handle comm) { return PeersOf(comm).SlotOf(root) == node.self(); }

template <class Call>
int SpawnOne(const char* program, Argument<int>& info, int root, Handle comm, Call call) {
  if (!IsRoot(root, comm) || program == nullptr) return MeetOutsiders(comm, call);
  const auto replace = [&](const std::vector<Handle>& copies) { info.bits = copies[0].bits; };
  return Spawn(program, {&info}, 1, comm, replace, call);
}

template <class Call>
int SpawnMultiple(int count, char** programs, Argument<int>& infos, int root, Handle comm,
                  Call call) {
  if (!IsRoot(root, comm) || count < 1 || programs == nullptr || infos.bits == 0) {
    return MeetOutsiders(comm, call);
  }
  const auto replace = [&](const std::vector<Handle>& copies) {
    infos.bits = reinterpret_cast<uintptr_t>(copies.data());
  };
  return Spawn(programs[0], infos, count, comm, replace, call);
}

template <class Call>
int Disconnect(Handles comm, Call call) {
  return MeetOutsiders(comm.FirstOr(abi.comm_null), call);
}

}  // namespace

// clang-format off
WRAP(MPI_Comm_spawn, (program, arguments, size, info, root, comm, made, codes),
     SpawnOne(program, info, root, comm, call))
WRAP(MPI_Comm_spawn_multiple, (count, programs, arguments, sizes, infos, root, comm, made, codes),
     SpawnMultiple(count, programs, infos, root, comm, call))
WRAP(MPI_Comm_accept, (port, info, root, comm, made), MeetOutsiders(comm, call))
WRAP(MPI_Comm_connect, (port, info, root, comm, made), MeetOutsiders(comm, call))
WRAP(MPI_Comm_join, (socket, made), MeetOutsiders(abi.comm_self, call))
WRAP(MPI_Comm_disconnect, (comm), Disconnect(comm, call))
// clang-format on

}  // namespace lull::wait
