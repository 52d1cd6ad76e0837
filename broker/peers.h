// Tells which user is behind a gRPC call.
//
// gRPC names a connection only by its descriptor, "fd:N" or "unix:N", and a call may still be in
// the completion queue when that number has been closed and reused. So a number serves one user for
// good.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <sys/socket.h>

#include <string>

#include "wire/fd.h"

namespace lull {

class Peers {
 public:
  explicit Peers(uint64_t most_per_user) : most_per_user_(most_per_user) {}

  // Throws a Fault if its user has too many. Otherwise
  // returns the connection under a number that has never been another user's.
  Fd Admit(Fd connection);

  // `peer` is what gRPC calls a connection that was admitted.
  ucred Identify(const std::string& peer) const;
  // Ends that connection, if it is still open.
  void HangUp(const std::string& peer) const;

 private:
  uint64_t most_per_user_;
  absl::flat_hash_map<int, ucred> by_number_;
  // Each user's sockets, as their inodes by descriptor. gRPC does not say when it closes one.
  absl::flat_hash_map<uid_t, absl::flat_hash_map<int, ino_t>> sockets_;
};

}  // namespace lull
