// Sends that are not finished. They need both ends inside MPI, perhaps many times over, so the
// sender publishes them, and each end rings the other whenever it has been in MPI.
#pragma once

#include <cstdint>
#include <vector>

#include "node/node.h"
#include "process.h"

namespace lull::wait {

// Zero for arguments that MPI will refuse.
int64_t Bytes(int64_t count, Handle type);

// What a call or request sends. A receive has no receivers.
struct SendInfo {
  std::vector<SlotId> receivers;
  int64_t bytes = 0;
  bool buffered = false;  // so it goes on after its request has finished
};

// Published for as long as it exists.
class Transfer {
 public:
  explicit Transfer(SendInfo send);
  Transfer(Transfer&& other) noexcept = default;
  Transfer& operator=(Transfer&& other) = delete;
  ~Transfer();

 private:
  void Publish(int sign) const;

  std::vector<SlotId> receivers_;
  int64_t bytes_;
};

// For a send whose end cannot be seen: it counts as unfinished until ForgetUnseenSends, or
// until this rank has spun for it about as long as it should take.
void NoteUnseenSend(SlotId receiver, int64_t bytes);
void SpendOnUnseenSends(Clock::time_point now);
void ForgetUnseenSends();

// Of the unfinished sends to other nodes. The second puts their receivers on the board.
int64_t BytesOwedFar();
void PostFarDebts();

inline bool IsOwedFromFar() { return process.spans_nodes && node.board().owed.Has(process.rank); }

// Rings those that share an unfinished send with this rank. After a poll that found nothing, that
// is rationed by the size of the send, or a rank that polls would keep its partners awake for good.
void RingPartnersNow(bool fruitless_poll);
inline void RingPartners(bool fruitless_poll = false) {
  if (node.own().transfers.load(std::memory_order_relaxed) != 0 || IsOwedFromFar()) {
    RingPartnersNow(fruitless_poll);
  }
}

// What is in transit between this rank and others that are also waiting in MPI, and so should be
// moving. Zero means that nothing can move until a partner enters MPI, and rings.
struct Motion {
  int64_t bytes = 0;
  bool partly = false;  // other partners are outside MPI
};
Motion BytesInMotion();

}  // namespace lull::wait
