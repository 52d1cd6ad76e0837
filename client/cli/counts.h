// Sums of a queue's or a whole job's tasks, and what they say.
#pragma once

#include "lull/v1/status.pb.h"

namespace lull::cli {

inline uint64_t Unfinished(const v1::QueueStatus& counts) {
  return counts.waiting() + counts.running();
}
inline uint64_t Ended(const v1::QueueStatus& counts) {
  return counts.done() + counts.failed() + counts.cancelled();
}
inline uint64_t Total(const v1::QueueStatus& counts) { return Unfinished(counts) + Ended(counts); }
// Tasks are cancelled only on purpose, which is no failure.
inline bool Succeeded(const v1::QueueStatus& counts) {
  return counts.failed() + Unfinished(counts) == 0;
}

inline bool IsPresent(const v1::MemberStatus& member) {
  return member.activity() != v1::MemberStatus::DIED && member.activity() != v1::MemberStatus::LEFT;
}
bool HasRanks(const v1::JobStatus& job);  // that are present

// "97 of 100 tasks succeeded, 3 failed", and what to do about it.
std::string Verdict(const v1::QueueStatus& counts, const std::string& job);
// The last part alone.
std::string AdviceOnFailures(const std::string& job);

// These throw a Fault. The last gives zeros for an old queue that the status leaves out.
void RequireIntact(const v1::JobStatus& job);
void RequireAllSubmitted(const v1::JobStatus& job);
v1::QueueStatus QueueOf(const v1::JobStatus& job, const std::string& queue);

}  // namespace lull::cli
