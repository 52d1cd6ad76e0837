// A blocking collective. Each rank counts those that it has entered, so the others can tell whether
// they wait for a latecomer, which is worth sleeping for, or only for the exchange itself.
#pragma once

#include "circle.h"
#include "waiter.h"

namespace lull::wait {

class Meeting final : public Waiter {
 public:
  // Whom a rank needs before it can finish.
  enum Needs {
    kAll,
    kSome,
    kRoot,      // the root first of all, and perhaps some that pass its data on
    kOutsiders  // all, and ranks beyond the circle
  };

  // The circle must outlive the meeting. `bytes` is about how much this rank moves.
  Meeting(const Circle& circle, Needs needs, int64_t bytes = 0, int root = MPI_PROC_NULL);
  ~Meeting() override { circle_.Ring(); }

 private:
  void OnBlocked() override;
  Outlook Foresee() override;
  bool HasArrived(SlotId slot) const;
  bool AllHaveArrived() const;

  const Circle& circle_;
  Needs needs_;
  int64_t bytes_;
  SlotId root_;
  uint32_t number_ = 0;
};

}  // namespace lull::wait
