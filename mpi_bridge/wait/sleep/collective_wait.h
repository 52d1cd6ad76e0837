// A blocking collective. Each rank counts those that it has entered, so the others can tell whether
// they wait for a latecomer, which is worth sleeping for, or only for the exchange itself.
#pragma once

#include <memory>

#include "node/comm_peers.h"
#include "sleep/waiter.h"

namespace lull::wait {

class CollectiveWait final : public Wait {
 public:
  // Whom a rank needs before it can finish.
  enum Needs {
    kAll,
    kSome,
    kRoot,      // the root first of all, and perhaps some that pass its data on
    kOutsiders  // all that are alive, and perhaps ranks beyond the communicator
  };

  // `peers` must outlive the call. `bytes` is about how much this rank moves.
  CollectiveWait(const CommPeers& peers, Needs needs, int64_t bytes = 0, int root = abi.proc_null);

  template <class Call>
  int Run(Call call) const {
    const int code = waiter.During(*this, call);
    if (code != kSuccess) node.NoteFailedCollective();
    peers_->Ring();
    return code;
  }

  void OnBlocked() const override;
  Outlook Foresee() const override;

 private:
  bool IsCounted() const { return peers_->counter >= 0 && !node.AnyCollectiveFailed(); }
  bool HasArrived(SlotId slot) const;
  bool AllHaveArrived() const;

  const CommPeers* peers_;
  Needs needs_;
  int64_t bytes_;
  SlotId root_;
  uint32_t number_ = 0;
};

// For a call that frees the handle of `peers`, or that has none. They are kept on the heap, where
// they stay valid for the waiter if an error handler jumps out of the call.
template <class Call>
int RunCollective(CommPeers peers, CollectiveWait::Needs needs, Call call) {
  const auto kept = std::make_unique<CommPeers>(std::move(peers));
  return CollectiveWait(*kept, needs).Run(call);
}

}  // namespace lull::wait
