// A member's connection as the broker sees it, whatever carries it.
#pragma once

#include <sys/socket.h>

#include "lull/v1/member.pb.h"

namespace lull {

class HostedJob;

class Link {
 public:
  explicit Link(ucred peer) : peer_(peer) {}
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  virtual ~Link() = default;

  // After a reply marked `last`, the broker has forgotten the link, and ignores it.
  void Tell(v1::Reply reply) {
    if (reply.last()) job = nullptr;
    Send(std::move(reply));
  }

  // Passes on what the member wrote before it died, if that can be had at once.
  virtual void Drain() {}

  const ucred& peer() const { return peer_; }

  // The broker's notes.
  bool has_asked = false;    // to join
  HostedJob* job = nullptr;  // while a job knows of it
  uint32_t member = 0;

 private:
  // Must neither block nor call back into the broker.
  virtual void Send(v1::Reply reply) = 0;

  ucred peer_;
};

}  // namespace lull
