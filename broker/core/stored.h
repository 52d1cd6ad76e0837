// A queue's and an account's own fields as parts of a snapshot, and back. Names are left out.
#pragma once

#include "core/queue.h"
#include "lull/v1/journal.pb.h"

namespace lull {

v1::StoredQueue AsStored(const Queue& queue);
v1::StoredAccount AsStored(const Account& account);

void SetFromStored(Queue& queue, const v1::StoredQueue& stored);
void SetFromStored(Account& account, const v1::StoredAccount& stored);

}  // namespace lull
