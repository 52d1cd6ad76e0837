#include "meeting.h"

#include <algorithm>

namespace lull::wait {

Meeting::Meeting(const Circle& circle, Needs needs, int64_t bytes, int root)
    : circle_(circle),
      needs_(circle.inter && needs != kOutsiders ? kSome : needs),
      bytes_(bytes),
      root_(circle.SlotOf(root)) {
  if (circle.meeting >= 0) number_ = ++node.own().entered[circle.meeting];
}

bool Meeting::HasArrived(SlotId slot) const {
  return circle_.meeting < 0 ||
         static_cast<int32_t>(node[slot].entered[circle_.meeting] - number_) >= 0;
}

bool Meeting::AllHaveArrived() const {
  return std::ranges::all_of(circle_.others, [&](SlotId slot) { return HasArrived(slot); });
}

void Meeting::OnBlocked() {
  circle_.RingFar();
  // Where all are needed, only the last to come wakes the others, or each would wake all before it.
  // With threads, collectives on different communicators may be counted in any order.
  const auto asleep = [](SlotId slot) { return node[slot].bell.armed(); };
  if (std::ranges::none_of(circle_.others, asleep)) return;
  if (needs_ != kAll || process.threads > 1 || AllHaveArrived()) circle_.Ring();
}

Outlook Meeting::Foresee() {
  const bool whole = circle_.whole && needs_ != kOutsiders;
  const bool all_here = AllHaveArrived();
  if (whole && all_here) return {.imminent = true};
  Outlook outlook{.may_be_deaf = needs_ == kOutsiders, .partly = !all_here};
  const bool held_up = needs_ == kAll ? !all_here && process.threads <= 1
                                      : needs_ == kRoot && root_ >= 0 && !HasArrived(root_);
  if (held_up) return outlook;
  // Those that are here may finish among themselves.
  const auto here = [&](SlotId slot) { return HasArrived(slot) && node[slot].waiting != 0; };
  if (std::ranges::any_of(circle_.others, here)) outlook.bytes = bytes_ + 1;
  return outlook;
}

}  // namespace lull::wait
