// A member's way to one running broker: its gRPC stream at first, and its lane once it is busy.
#pragma once

#include <mutex>

#include "lane_end.h"
#include "stream.h"

namespace lull {

class Connection {
 public:
  // Starts over on a new socket.
  void Open(Fd socket);
  void Close();
  Stream* stream() const { return stream_.get(); }

  // As those of Stream.
  void Send(std::string_view request);
  bool Receive(v1::Reply& reply);
  bool readable() const { return lane_ != nullptr ? lane_->readable() : stream_->readable(); }

  // For just after a reply, when nothing is under way on the stream.
  void ConsiderLane(const v1::Address& broker, uint64_t nonce);

  // The socket has hung up. It alone may be called while another thread is in Send or Receive.
  void Alert();

 private:
  std::unique_ptr<Stream> stream_;
  std::mutex lane_mutex_;  // for changing the pointer, and for Alert
  std::unique_ptr<LaneEnd> lane_;
  uint64_t traffic_ = 0;
  bool asked_for_lane_ = false;
};

}  // namespace lull
