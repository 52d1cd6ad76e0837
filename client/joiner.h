// Gets a member a connection on which its broker has welcomed it. It tries again while a broker may
// be restarting, and can pause at a deadline.
#pragma once

#include <optional>

#include "transport.h"

namespace lull {

class Joiner {
 public:
  Joiner(Transport& transport, const v1::Join& join);

  // Gives the connection, and its first reply; or null at the deadline, to be called again. Throws
  // a Fault if the member is refused, or no broker comes. While `earlier` is a connection that has
  // not hung up, the broker is only slow, and is waited for without limit.
  std::unique_ptr<Connection> Continue(Deadline deadline, const Connection* earlier,
                                       v1::Reply& reply);

  // How long to leave between two tries, which grows with the time that they have taken.
  Clock::duration Pause() const;

 private:
  void Connect(Deadline deadline);
  // Returns what went wrong, if it is worth trying again.
  std::optional<std::string> Judge(bool received, const v1::Reply& reply) const;
  void TryLater(const std::string& trouble, bool home_is_away);

  Transport& transport_;
  const v1::Join& join_;
  const std::string request_;
  // A broker that has the job may be restarting. Any other should be there, or that is an error.
  bool broker_was_there_;
  int attempts_ = 0;
  const Clock::time_point started_;
  Clock::time_point lost_at_;
  Clock::time_point next_attempt_;
  Clock::time_point asked_at_;
  std::unique_ptr<Connection> connection_;  // on which the join is unanswered
};

}  // namespace lull
