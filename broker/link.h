// A member's connection as the broker sees it, whatever carries it.
#pragma once

#include <sys/socket.h>

#include "wire/fault.h"

namespace lull {

class Link {
 public:
  // The job that a link belongs to: a hosted one, or a relay.
  class Owner {
   public:
    // Takes a link's first request, and then any other. Its payloads may be moved out.
    virtual void Receive(Link& link, v1::Request& request) = 0;
    // The link is closed, and must not be used again.
    virtual void Lose(Link& link) = 0;

   protected:
    ~Owner() = default;
  };

  // The process of one that is `relayed` is on another node.
  explicit Link(ucred peer, bool relayed = false) : peer_(peer), relayed_(relayed) {}
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  virtual ~Link() = default;

  // After a reply marked `last`, the broker has forgotten the link, and ignores it.
  void Tell(v1::Reply reply) {
    if (reply.last()) job = nullptr;
    Send(std::move(reply));
  }

  // Forgets the link, and has its member return as it would after a restart.
  void HangUp() {
    job = nullptr;
    Disconnect();
  }

  // Passes on what the member wrote before it died, if that can be had at once. False if that has
  // made its job forget the link.
  bool Drain() {
    PassOnUnread();
    return job != nullptr;
  }

  const ucred& peer() const { return peer_; }
  bool relayed() const { return relayed_; }

  // The broker's notes.
  bool has_asked = false;  // to join
  Owner* job = nullptr;    // while a job knows of it
  uint32_t member = 0;
  uint32_t channel = 0;  // on a trunk

 private:
  // These two must neither block nor call back into the broker.
  virtual void Send(v1::Reply reply) = 0;
  virtual void Disconnect() {
    Send(Fault(v1::CODE_NO_BROKER, "the way to the job was lost; join it again").AsLastReply());
  }

  virtual void PassOnUnread() {}

  ucred peer_;
  bool relayed_;
};

inline Fault ProcessEnded() { return {v1::CODE_DIED, "the process that joined the job has ended"}; }

}  // namespace lull
