#include "listener.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>

#include "log.h"
#include "wire/fault.h"
#include "wire/text.h"
#include "wire/unix_socket.h"

namespace lull {
namespace {

Fd SocketFromSystemd() {
  if (sd_listen_fds(/*unset_environment=*/1) != 1 ||
      sd_is_socket_unix(SD_LISTEN_FDS_START, SOCK_STREAM, 1, nullptr, 0) != 1) {
    throw Fault(v1::CODE_INVALID, "no socket to listen on; give --socket, or start lull.socket");
  }
  return Fd(SD_LISTEN_FDS_START);
}

[[noreturn]] void RefuseSecondDaemon(const std::string& path) {
  throw Fault(v1::CODE_BUSY,
              "another broker is listening on {}; use it, or choose another --socket",
              Printable(path));
}

// The lock decides between daemons that start at the same moment. Its file stays behind, because
// removing it would let two daemons lock two different files.
Fd Lock(const std::string& path) {
  Fd lock(Checked(open((path + ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600),
                  fmt::format("create {}.lock", Printable(path))));
  if (flock(*lock, LOCK_EX | LOCK_NB) != 0) RefuseSecondDaemon(path);
  return lock;
}

void RemoveStaleSocket(const std::string& path) {
  struct stat file {};
  if (lstat(path.c_str(), &file) != 0) return;
  if (!S_ISSOCK(file.st_mode)) {
    throw Fault(v1::CODE_INVALID, "{} exists and is not a socket; choose another --socket",
                Printable(path));
  }
  Checked(unlink(path.c_str()), "remove the stale socket " + Printable(path));
}

Fd OpenSpare() { return Fd(open("/dev/null", O_RDONLY | O_CLOEXEC)); }

}  // namespace

Listener::Listener(const Options& options) : path_(options.socket) {
  if (activated()) {
    socket_ = SocketFromSystemd();
  } else {
    if (ConnectTo(path_)) RefuseSecondDaemon(path_);
    lock_ = Lock(path_);
    RemoveStaleSocket(path_);
    socket_ = ListenOn(path_);
    Checked(*socket_, "listen on " + Printable(path_));
    Checked(chmod(path_.c_str(), options.shared ? 0666 : 0600), "set the socket's mode");
  }
  fcntl(*socket_, F_SETFL, O_NONBLOCK);
  spare_ = OpenSpare();
}

Listener::~Listener() { Close(); }

void Listener::Close() {
  if (watch_ && !activated()) unlink(path_.c_str());
  watch_.reset();
}

void Listener::Serve(Reactor& reactor, std::function<void(Fd)> handler) {
  watch_.emplace(reactor, std::move(socket_),
                 [this, handler = std::move(handler)] { Accept(handler); });
}

void Listener::Accept(const std::function<void(Fd)>& handler) {
  Fd connection(accept4(watch_->fd(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (!connection && (errno == EMFILE || errno == ENFILE)) {
    // Left in the listen queue, the connection would keep this loop spinning.
    Log("out of file descriptors; a connection is refused");
    spare_ = Fd();
    close(accept(watch_->fd(), nullptr, nullptr));
    spare_ = OpenSpare();
  }
  try {
    if (connection) handler(std::move(connection));
  } catch (const Fault& fault) {
    Log("{}; a connection is refused", fault.what());
  }
}

}  // namespace lull
