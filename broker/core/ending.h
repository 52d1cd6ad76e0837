// When waiting is over because nothing more can come: the end of a queue, the last result, a stall.
// These only read the ledger, and all assume that every rank has arrived.
#pragma once

#include <optional>
#include <string>

#include "core/ledger.h"

namespace lull {

// True if `member` alone keeps every queue open, which saves asking about each.
bool KeepsAllOpen(const Member& member);

// True if nothing waits in the queue and nobody could still add to it.
bool MayFinish(const Ledger& ledger, const Queue& queue);

// Why a queue that has finished may lack tasks, if it may.
std::optional<std::string> LossIn(const Ledger& ledger, const Queue& queue);

enum class Outlook {
  kNone,      // no result can come
  kPossible,  // the member submitted nothing here, but its other tasks may have children here
  kCertain,
};
Outlook ResultsOutlook(const Ledger& ledger, const Member& member, const Queue& queue);

// A warning of tasks that nobody took, for a job that has ended. Empty if there are none.
std::string DescribeUntaken(const Ledger& ledger);

// True if members have only ever collected from the queue.
bool IsUnused(const Queue& queue);

// For a member that leaves: "20 results in "rows"", of the queues that it never collected from and
// that were not stopped. Empty if no task that is done there has left any bytes.
std::string DescribeUncollected(const Ledger& ledger, const Member& member);

// Who waits for what, for a job in which everybody does.
std::string DescribeStall(const Ledger& ledger);

}  // namespace lull
