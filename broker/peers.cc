#include "peers.h"

#include <fcntl.h>

#include "wire/fault.h"
#include "wire/unix_socket.h"

namespace lull {

Fd Peers::Admit(Fd connection) {
  const ucred peer = PeerOf(connection);
  const auto is_anothers = [&](int number) {
    const auto found = by_number_.find(number);
    return found != by_number_.end() && found->second.uid != peer.uid;
  };
  while (is_anothers(*connection)) {
    int lowest = *connection;
    while (is_anothers(lowest)) ++lowest;
    connection = Fd(Checked(fcntl(*connection, F_DUPFD_CLOEXEC, lowest), "renumber a connection"));
  }
  by_number_[*connection] = peer;
  return connection;
}

ucred Peers::Identify(const std::string& peer) const {
  return by_number_.at(std::stoi(peer.substr(peer.find(':') + 1)));
}

}  // namespace lull
