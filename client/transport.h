// All that a session needs of the machine: a clock, connections to its broker, and a thread. The
// library has the real ones, and the simulation in tests/ has fakes.
#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "deadline.h"
#include "lull/v1/invitation.pb.h"
#include "lull/v1/member.pb.h"

namespace lull {

// One way to one running broker, which takes its closing for the member's death. Each Await gives
// false at its deadline, and can be called again.
class Connection {
 public:
  virtual ~Connection() = default;

  // Starts to send a v1::Request, which must live until AwaitSent is true. One at a time.
  virtual void Send(std::string_view request) = 0;
  // True also if the connection is broken. Only a reply shows that a request has arrived.
  virtual bool AwaitSent(Deadline deadline) = 0;

  // True once Receive would not block.
  virtual bool AwaitReadable(Deadline deadline) = 0;
  // False if the connection is broken.
  virtual bool Receive(v1::Reply& reply) = 0;

  // A reply or a break is on its way, as far as is known without a system call.
  virtual bool readable() const = 0;
  virtual bool hung_up() const = 0;

  // For just after a reply, when the connection may move to a lane.
  virtual void ConsiderLane(uint64_t /*nonce*/) {}
  // Frees the buffers of large messages.
  virtual void Trim() {}
};

class Transport {
 public:
  virtual ~Transport() = default;

  virtual const v1::Address& broker() const = 0;
  // How long to wait for a lost broker.
  virtual Clock::duration patience() const = 0;

  virtual Clock::time_point Now() const = 0;
  virtual void SleepUntil(Deadline deadline) = 0;

  // Throws a Fault if no broker takes the connection by then.
  virtual std::unique_ptr<Connection> Connect(Deadline deadline) = 0;

  // Until Stop, `tend` runs on another thread when a reminder is due or a connection hangs up.
  virtual void Start(std::function<void()> tend) = 0;
  virtual void Stop() = 0;
  // Cheap if one is due by then already. For any thread.
  virtual void RemindBy(Deadline deadline) = 0;
};

}  // namespace lull
