#include "listener.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "systemd.h"
#include "wire/fault.h"
#include "wire/text.h"
#include "wire/unix_socket.h"

namespace lull {
namespace {

constexpr std::chrono::seconds kTimeToExit{60};

[[noreturn]] void RefuseSecondDaemon(const std::string& path) {
  throw Fault(v1::CODE_BUSY,
              "another broker is listening on {}; use it, or choose another --socket",
              Printable(path));
}

// The lock decides between daemons that start at the same moment. Its file stays behind, because
// removing it would let two daemons lock two different files; its sticky bit tells
// systemd-tmpfiles so.
Fd Lock(const std::string& path) {
  Fd lock(Checked(
      open((path + ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, S_ISVTX | 0600),
      fmt::format("create {}.lock", Printable(path))));
  // A daemon that has the lock and does not listen is starting, or storing its jobs to exit.
  for (const Instant limit = Now() + kTimeToExit; !IsListening(path) && Now() < limit;) {
    if (flock(*lock, LOCK_EX | LOCK_NB) == 0) return lock;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  RefuseSecondDaemon(path);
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

}  // namespace

Listener::Listener(const Options& options) : path_(options.socket) {
  if (activated()) {
    socket_ = SocketFromSystemd();
    if (!socket_) {
      throw Fault(v1::CODE_INVALID, "no socket to listen on; give --socket, or start lull.socket");
    }
  } else {
    if (IsListening(path_)) RefuseSecondDaemon(path_);
    lock_ = Lock(path_);
    RemoveStaleSocket(path_);
    socket_ = ListenOn(path_);
    Checked(*socket_, "listen on " + Printable(path_));
    Checked(chmod(path_.c_str(), options.shared ? 0666 : 0600), "set the socket's mode");
  }
}

Listener::~Listener() { Close(); }

void Listener::Close() {
  if (acceptor_ && !activated()) unlink(path_.c_str());
  acceptor_.reset();
}

void Listener::Serve(Reactor& reactor, std::function<void(Fd)> handler) {
  acceptor_.emplace(reactor, std::move(socket_), std::move(handler));
}

}  // namespace lull
