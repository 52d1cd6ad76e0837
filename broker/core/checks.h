// Decides whether an update may become a record.
#pragma once

#include "core/ledger.h"

namespace lull {

// Throws a Fault if the update is malformed, too large or against the rules. Otherwise it fills in
// what the sender may leave to the broker: payload sizes and task ids.
void CheckUpdate(const Ledger& ledger, Member& sender, v1::Update& update, uint64_t max_task_size);

// The same for a call.
void CheckCall(const Ledger& ledger, Member& sender, v1::Call& call, uint64_t max_task_size);

}  // namespace lull
