// A member's connection as the broker sees it, whatever carries it.
#pragma once

#include <sys/socket.h>

#include "lull/v1/member.pb.h"

namespace lull {

class Link {
 public:
  explicit Link(ucred peer) : peer_(peer) {}
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  virtual ~Link() = default;

  // Must neither block nor call back into the broker. After a reply marked `last`, the broker has
  // forgotten the link, and ignores it.
  virtual void Send(v1::Reply reply) = 0;

  bool joined() const { return member_ != 0; }
  const ucred& peer() const { return peer_; }

 private:
  friend class Broker;
  friend class HostedJob;

  ucred peer_;
  class HostedJob* job_ = nullptr;
  uint32_t member_ = 0;  // stays set once the link has joined
};

}  // namespace lull
