// Tells which user is behind a gRPC call.
//
// gRPC names a connection only by its descriptor, "fd:N", and a call may still be in the completion
// queue when that number has been closed and reused. So a number serves one user for good.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <sys/socket.h>

#include <string>

#include "wire/fd.h"

namespace lull {

class Peers {
 public:
  // Returns the connection under a number that has never been another user's.
  Fd Admit(Fd connection);

  // `peer` is what gRPC calls a connection that was admitted.
  ucred Identify(const std::string& peer) const;

 private:
  absl::flat_hash_map<int, ucred> by_number_;
};

}  // namespace lull
