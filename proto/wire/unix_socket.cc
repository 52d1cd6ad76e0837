#include "wire/unix_socket.h"

#include "wire/fault.h"
#include "wire/text.h"

namespace lull {
namespace {

// Makes a socket and hands it to `use` with the address of `path`.
template <class Use>
Fd Open(const std::string& path, Use use) {
  const sockaddr_un address = UnixAddress(path);
  if (path.empty()) throw Fault(v1::CODE_INVALID, "the socket path is empty");
  if (path.size() >= sizeof address.sun_path) {
    throw Fault(v1::CODE_INVALID,
                "socket path {} is too long: {} bytes, and Linux allows {}; choose a shorter one",
                Printable(path), path.size(), sizeof address.sun_path - 1);
  }
  Fd fd(Checked(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "open a socket"));
  if (use(*fd, reinterpret_cast<const sockaddr*>(&address), sizeof address)) return fd;
  const int error = errno;
  fd = Fd();
  errno = error;
  return fd;
}

}  // namespace

Fd ConnectTo(const std::string& path) {
  // The socket blocks, so a full listen queue means a short wait and not EAGAIN.
  return Open(path, [](int fd, const sockaddr* address, socklen_t size) {
    const timeval patience{.tv_sec = 30, .tv_usec = 0};
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    return TEMP_FAILURE_RETRY(connect(fd, address, size)) == 0;
  });
}

Fd ListenOn(const std::string& path) {
  return Open(path, [](int fd, const sockaddr* address, socklen_t size) {
    return bind(fd, address, size) == 0 && listen(fd, SOMAXCONN) == 0;
  });
}

}  // namespace lull
