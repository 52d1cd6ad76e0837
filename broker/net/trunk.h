// One TLS connection between two daemons, which carries Frames. It never blocks.
#pragma once

#include "facilities.h"
#include "lull/v1/trunk.pb.h"
#include "net/credentials.h"

namespace lull {

// For a handshake, which takes one round trip if the peer is there at all.
inline constexpr std::chrono::seconds kTimeToConnect{4};

class Trunk {
 public:
  // Each is called from the reactor, and may destroy the trunk.
  class Owner {
   public:
    virtual void OnOpen(Trunk& /*trunk*/) {}
    virtual void OnFrame(v1::Frame& /*frame*/) {}
    // Must destroy the trunk.
    virtual void OnBreak(Trunk& trunk, const std::string& why) = 0;

   protected:
    ~Owner() = default;
  };

  // `tls` is set to use `socket`.
  Trunk(Facilities& facilities, Tls tls, Fd socket, Owner& owner);
  Trunk(const Trunk&) = delete;
  Trunk& operator=(const Trunk&) = delete;
  // Sends what the socket still takes.
  ~Trunk();

  void HandTo(Owner& owner) { owner_ = &owner; }

  // Only once it is open. All frames from one round of events leave in one write.
  void Send(const v1::Frame& frame);

  // The version of member.proto that the peer knows, once any frame has come.
  uint32_t peer_protocol() const { return peer_protocol_; }

  // The peer's hello has passed, so it knows the job.
  bool greeted() const { return SSL_get_state(tls_.get()) > TLS_ST_SR_CLNT_HELLO; }

 private:
  void OnEvent();
  void Read();
  // False if the owner has destroyed the trunk.
  bool Dispatch();
  void Flush();
  // True unless the TLS call that gave `result` succeeded. Notes a failure.
  bool Stopped(int result);
  void Account();

  Facilities& facilities_;
  Tls tls_;
  Owner* owner_;
  bool open_ = false;
  bool flush_due_ = false;
  uint32_t peer_protocol_ = 0;
  uint64_t records_sent_ = 0;
  std::string failure_;
  std::string received_;
  std::string unsent_;
  size_t sent_ = 0;  // of those
  Usage usage_;
  std::shared_ptr<Trunk*> self_ = std::make_shared<Trunk*>(this);  // null once destroyed
  Watch watch_;
};

}  // namespace lull
