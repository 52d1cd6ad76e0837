#include "wire/unix_socket.h"

#include <absl/time/time.h>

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

Fd ConnectTo(const std::string& path, std::chrono::microseconds patience) {
  return Open(path, [&](int fd, const sockaddr* address, socklen_t size) {
    // Zero would mean for ever.
    const timeval limit =
        absl::ToTimeval(absl::Microseconds(std::max<int64_t>(patience.count(), 1)));
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
    return TEMP_FAILURE_RETRY(connect(fd, address, size)) == 0;
  });
}

bool IsListening(const std::string& path) { return ConnectTo(path, {}) || errno == EAGAIN; }

Fd ListenOn(const std::string& path) {
  return Open(path, [](int fd, const sockaddr* address, socklen_t size) {
    return bind(fd, address, size) == 0 && listen(fd, SOMAXCONN) == 0;
  });
}

}  // namespace lull
