// Slowing a submitter while its user is short of memory, but only while that can help: if nobody
// drains the queues, it runs on into the limit and gets an error, where waiting would be a hang.
#include "core/job.h"

namespace lull {
namespace {

// A worker holds nothing between a finish and its next take.
constexpr std::chrono::milliseconds kBetweenTasks{500};

}  // namespace

void Job::BeginPace(Member& member) {
  member.wait.kind = Wait::kRoom;
  member.wait.queues.clear();
  paced_.push_back(member.id);
}

void Job::ReviewPace(Turn turn) {
  const bool working = std::ranges::any_of(ledger_.present(), [](const Member* member) {
    return member->held > 0 && member->wait.kind == Wait::kNone;
  });
  const bool any_waiting =
      std::ranges::any_of(ledger_.queues(), [](const Queue& queue) { return queue.waiting > 0; });
  if (pressure_.high && any_waiting) {
    if (working) return pace_deadline_.reset();
    if (!pace_deadline_ && ledger_.ended() != ended_when_stuck_) {
      pace_deadline_ = turn.now + kBetweenTasks;
    }
    if (pace_deadline_ > turn.now) return;
    ended_when_stuck_ = ledger_.ended();
  }
  pace_deadline_.reset();
  for (const MemberId id : std::exchange(paced_, {})) {
    Answer(turn, *FindPresent(id), v1::CODE_OK, true);
  }
}

}  // namespace lull
