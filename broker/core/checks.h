// Decides whether an update may become a record.
#pragma once

#include "core/ledger.h"

namespace lull {

// How long a member that has stopped a queue has to finish its own tasks there. It may never do so,
// and wait in MPI for the very rank that collects them.
inline constexpr std::chrono::seconds kTimeToFinishSpared{10};

// Throws a Fault if the update is malformed, too large or against the rules. Otherwise it fills in
// what the sender may leave to the broker: payload sizes, task ids and the tasks that a stop
// spares.
void CheckUpdate(Ledger& ledger, Member& sender, v1::Update& update, uint64_t max_task_size);

// The same for a call.
void CheckCall(Ledger& ledger, Member& sender, v1::Call& call, uint64_t max_task_size);

}  // namespace lull
