#include "peers.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <cstring>

#include "wire/fault.h"
#include "wire/unix_socket.h"

namespace lull {
namespace {

ino_t InodeOf(int fd) {
  struct stat file {};
  fstat(fd, &file);
  return file.st_ino;
}

int NumberOf(const std::string& peer) { return std::stoi(peer.substr(peer.find(':') + 1)); }

}  // namespace

Fd Peers::Admit(Fd connection) {
  const ucred peer = PeerOf(connection);
  auto& sockets = sockets_[peer.uid];
  if (sockets.size() >= most_per_user_) {
    absl::erase_if(sockets,
                   [](const auto& socket) { return InodeOf(socket.first) != socket.second; });
    if (sockets.size() >= most_per_user_) {
      throw Fault(v1::CODE_LIMIT, "user {} has {} sockets open", peer.uid, sockets.size());
    }
  }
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
  sockets[*connection] = InodeOf(*connection);
  return connection;
}

ucred Peers::Identify(const std::string& peer) const { return by_number_.at(NumberOf(peer)); }

void Peers::HangUp(const std::string& peer) const {
  const int number = NumberOf(peer);
  const auto& sockets = sockets_.at(by_number_.at(number).uid);
  if (const auto found = sockets.find(number);
      found != sockets.end() && found->second == InodeOf(number)) {
    shutdown(number, SHUT_RDWR);
  }
}

}  // namespace lull

// Recent versions of gRPC name a connection by its peer's address, and a Unix client has none. So
// in this process its address is the descriptor's number, which gRPC then gives as "unix:N".
extern "C" [[gnu::visibility("default")]] int getpeername(int fd, sockaddr* address,
                                                          socklen_t* size) noexcept {
  const socklen_t room = *size;
  const int result = static_cast<int>(syscall(SYS_getpeername, fd, address, size));
  if (result != 0 || room < sizeof(sockaddr_un) || address->sa_family != AF_UNIX) return result;
  const sockaddr_un numbered = lull::UnixAddress(std::to_string(fd));
  std::memcpy(address, &numbered, *size = sizeof numbered);
  return 0;
}
