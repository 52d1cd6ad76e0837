#include "acceptor.h"

#include <fcntl.h>
#include <sys/socket.h>

#include "log.h"
#include "wire/fault.h"

namespace lull {
namespace {

Fd OpenSpare() { return Fd(open("/dev/null", O_RDONLY | O_CLOEXEC)); }

}  // namespace

Acceptor::Acceptor(Reactor& reactor, Fd listening, std::function<void(Fd)> handler)
    : handler_(std::move(handler)),
      spare_(OpenSpare()),
      watch_(reactor, std::move(listening), [this] { Accept(); }) {
  fcntl(watch_.fd(), F_SETFL, O_NONBLOCK);
}

void Acceptor::Accept() {
  Fd connection(accept4(watch_.fd(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (!connection && (errno == EMFILE || errno == ENFILE)) {
    // Left in the listen queue, the connection would keep this loop spinning.
    Log("out of file descriptors; a connection is refused");
    spare_ = Fd();
    close(accept(watch_.fd(), nullptr, nullptr));
    spare_ = OpenSpare();
  }
  try {
    if (connection) handler_(std::move(connection));
  } catch (const Fault& fault) {
    Log("{}; a connection is refused", fault.what());
  }
}

}  // namespace lull
