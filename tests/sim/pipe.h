// A fake connection between a member and the daemon, in which messages wait until a step moves
// them.
#pragma once

#include <deque>
#include <memory>
#include <string>

#include "link.h"

namespace lull::sim {

struct Pipe {
  std::string name;  // its member's, and a number
  pid_t pid = 0;
  bool far = false;  // it goes through a relay

  std::deque<std::string> requests;
  bool closed_by_member = false;  // after those requests

  std::deque<v1::Reply> replies;
  bool closed_by_daemon = false;  // after those replies

  // What has reached the member.
  std::deque<v1::Reply> arrived;
  bool hung_up = false;

  bool cut = false;  // the network has dropped something, so nothing more gets through
  bool daemon_is_done = false;
  std::unique_ptr<Link> link;  // while the daemon knows of it
};

}  // namespace lull::sim
