// The real Connection: a gRPC stream at first, and a lane once the member is busy.
#pragma once

#include <mutex>

#include "keeper.h"
#include "lane_end.h"
#include "stream.h"
#include "transport.h"

namespace lull {

class SocketConnection final : public Connection {
 public:
  // `keeper` tells it when the socket hangs up. It asks `lane_from` for a lane, unless that is
  // null.
  SocketConnection(Fd socket, Keeper& keeper, const v1::Address* lane_from);
  ~SocketConnection() override { keeper_.Unwatch(stream_.socket()); }

  void Send(std::string_view request) override;
  bool AwaitSent(Deadline deadline) override;
  bool AwaitReadable(Deadline deadline) override;
  bool Receive(v1::Reply& reply) override;
  bool readable() const override { return lane_ ? lane_->readable() : stream_.readable(); }
  bool hung_up() const override { return hung_up_; }
  void ConsiderLane(uint64_t nonce) override;
  void Trim() override;

 private:
  void OnHangUp();

  Stream stream_;
  Keeper& keeper_;
  const v1::Address* lane_from_;
  std::mutex lane_mutex_;  // for changing the pointer, and for the keeper to use it
  std::unique_ptr<LaneEnd> lane_;
  uint64_t traffic_ = 0;
  bool streamed_large_ = false;
  std::atomic<bool> hung_up_ = false;
};

}  // namespace lull
