// The member's end of its lane; wire/lane.h describes it.
#pragma once

#include "deadline.h"
#include "lull/v1/invitation.pb.h"
#include "lull/v1/member.pb.h"
#include "wire/lane.h"

namespace lull {

class LaneEnd {
 public:
  // `stream_socket` tells whether the broker is still there. Throws a Fault if there is no lane.
  LaneEnd(const v1::Address& broker, uint64_t nonce, int stream_socket);

  // As those of Connection, but AwaitReadable is also true once the lane has closed.
  void Send(std::string_view request);
  bool AwaitSent(Deadline deadline);
  bool AwaitReadable(Deadline deadline);
  bool has_reply() const { return has_reply_; }
  bool Receive(v1::Reply& reply);
  bool readable() const { return replies_.HasBytes() || broken_ || memory_->closed != 0; }
  void Trim();

  // Makes a sleeper check on the broker. For any thread.
  void Alert();

 private:
  LaneEnd(const Fd& handover, int stream_socket);

  template <class Ready>
  bool Await(Ready ready, Deadline deadline);
  void RingBroker();

  MappedLane memory_;
  Fd doorbell_;
  int stream_socket_;
  RingWriter requests_;
  RingReader replies_;
  SpinTime spin_time_;
  std::atomic<bool> alerted_ = false;
  bool has_reply_ = false;
  bool broken_ = false;
};

}  // namespace lull
