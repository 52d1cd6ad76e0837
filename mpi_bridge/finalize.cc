#include "finalize.h"

#include <mpi.h>

#include <mutex>
#include <optional>
#include <set>

namespace lull {
namespace {

std::mutex mutex;
// Never destroyed, because a program may detach from a destructor of its own.
std::set<lull_client*>& attached = *new std::set<lull_client*>;
std::optional<lull_invitation> latest_launch;

// A buffered send may still need this rank's help.
void ProgressMpi() {
  constexpr int kPolls = 100;
  for (int found = 0, poll = 0; poll < kPolls; ++poll) {
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
  }
}

int OnFinalize(MPI_Comm /*self*/, int /*key*/, void* /*attribute*/, void* /*extra*/) {
  const std::lock_guard lock(mutex);
  for (lull_client* client : attached) lull_bridge_leave(client);
  if (latest_launch) lull_bridge_outlast(&*latest_launch, ProgressMpi);
  return MPI_SUCCESS;
}

}  // namespace

void LeaveAtFinalize(lull_client* client, const lull_invitation& invitation) {
  const std::lock_guard lock(mutex);
  if (!latest_launch) {
    int key = MPI_KEYVAL_INVALID;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, OnFinalize, &key, nullptr);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr);
  }
  attached.insert(client);
  latest_launch = invitation;
}

void ForgetAtFinalize(lull_client* client) {
  const std::lock_guard lock(mutex);
  attached.erase(client);
}

}  // namespace lull
