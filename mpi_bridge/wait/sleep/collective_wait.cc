#include "sleep/collective_wait.h"

#include <algorithm>

namespace lull::wait {

CollectiveWait::CollectiveWait(const CommPeers& peers, Needs needs, int64_t bytes, int root)
    : peers_(&peers),
      needs_(peers.inter && needs != kOutsiders ? kSome : needs),
      bytes_(bytes),
      root_(peers.SlotOf(root)) {
  if (peers.counter >= 0) number_ = ++node.own().entered[peers.counter];
}

// True if in doubt.
bool CollectiveWait::HasArrived(SlotId slot) const {
  return !IsCounted() || static_cast<int32_t>(node[slot].entered[peers_->counter] - number_) >= 0;
}

bool CollectiveWait::AllHaveArrived() const {
  return std::ranges::all_of(peers_->others, [&](SlotId slot) { return HasArrived(slot); });
}

void CollectiveWait::OnBlocked() const {
  peers_->RingFar();
  // Where all are needed, only the last to come wakes the others, or each would wake all before it.
  // With threads, collectives on different communicators may be counted in any order.
  if (node.AnyArmed() && (needs_ != kAll || process.threads > 1 || AllHaveArrived())) {
    peers_->Ring();
  }
}

Outlook CollectiveWait::Foresee() const {
  const bool all_here = AllHaveArrived() && (IsCounted() || peers_->others.empty());
  if (all_here && peers_->whole && needs_ != kOutsiders) return {.imminent = true, .bytes = bytes_};
  Outlook outlook{.may_miss_always = needs_ == kOutsiders};
  const bool held_up = needs_ == kAll ? !AllHaveArrived() && process.threads <= 1
                                      : needs_ == kRoot && root_ >= 0 && !HasArrived(root_);
  if (held_up) return outlook;
  // Those that are here may finish among themselves.
  const auto here = [&](SlotId slot) { return HasArrived(slot) && node[slot].waiting != 0; };
  if (std::ranges::any_of(peers_->others, here)) {
    outlook.bytes = bytes_ + 1;
    outlook.partly = !all_here;
  }
  return outlook;
}

}  // namespace lull::wait
