// The member's end of its lane; wire/lane.h describes it.
#pragma once

#include "lull/v1/invitation.pb.h"
#include "lull/v1/member.pb.h"
#include "wire/lane.h"

namespace lull {

class LaneEnd {
 public:
  // `stream_socket` tells whether the broker is still there. Throws a Fault if there is no lane.
  LaneEnd(const v1::Address& broker, uint64_t nonce, int stream_socket);

  // As those of Stream.
  void Send(std::string_view request);
  bool Receive(v1::Reply& reply);
  bool readable() const { return replies_.HasBytes() || broken_ || memory_->closed != 0; }

  // Makes a sleeper check on the broker. For any thread.
  void Alert();

 private:
  LaneEnd(const Fd& handover, int stream_socket);

  template <class Ready>
  bool Await(Ready ready, std::chrono::nanoseconds longest_sleep);
  void RingBroker();

  MappedLane memory_;
  Fd doorbell_;
  int stream_socket_;
  RingWriter requests_;
  RingReader replies_;
  SpinTime spin_time_;
  std::atomic<bool> alerted_ = false;
  bool broken_ = false;
};

}  // namespace lull
