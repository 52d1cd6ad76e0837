#include "node/daemon.h"

#include <sys/random.h>

#include "mpi/library.h"
#include "node/node.h"
#include "wire/descriptor_passing.h"
#include "wire/whereabouts.h"

namespace lull::wait {
namespace {

using namespace std::chrono_literals;

constexpr int kMillisecondsForHome = 2000;  // systemd may have to start the daemon first
constexpr Duration kBetweenAttempts = 1s;

// It starts none: a private broker is used only if it happens to run.
Fd FindDaemon() {
  if (const std::string service = ServiceSocket(); !service.empty()) return TryConnecting(service);
  Fd own = TryConnecting(PrivateFolder() + "/lull.sock");
  return IsTrusted(own) ? std::move(own) : Fd();
}

SealedHome AwaitHome(int socket) {
  pollfd watched{socket, POLLIN, 0};
  SealedHome home;
  const bool came = TEMP_FAILURE_RETRY(poll(&watched, 1, kMillisecondsForHome)) == 1 &&
                    read(socket, &home, sizeof home) == sizeof home;
  return came ? home : SealedHome();
}

}  // namespace

void Daemon::Register(Handle world) {
  const bool wanted = process.settings.rings;
  hello_.shape = node.board().shape;
  hello_.berth = node.self();
  std::string_view(program_invocation_short_name)
      .copy(hello_.program.data(), hello_.program.size());
  if (process.rank == 0) {
    std::ignore = getrandom(&hello_.job, sizeof hello_.job, 0);
    hello_.wants_home = process.spans_nodes ? 1 : 0;
    found_ = wanted && Connect();
    if (std::exchange(hello_.wants_home, 0) != 0 && found_) hello_.home = AwaitHome(socket_);
  }
  Pmpi<"MPI_Bcast">(&hello_.job, sizeof hello_.job, abi.byte, 0, world);
  Pmpi<"MPI_Bcast">(&hello_.home, sizeof hello_.home, abi.byte, 0, world);
  if (process.rank != 0) found_ = wanted && Connect();
}

void Daemon::Leave() {
  const std::lock_guard lock(mutex_);
  // A forked child may have a copy.
  shutdown(socket_, SHUT_RDWR);
  const Fd closed(std::exchange(socket_, -1));
  next_attempt_ = Clock::time_point::max();
}

bool Daemon::Connect() {
  Fd connection = FindDaemon();
  if (!connection || !SendDescriptor(connection, node.file(), hello_)) return false;
  socket_ = connection.Release();
  return true;
}

bool Daemon::Keep() {
  if (!found_) return false;
  const std::lock_guard lock(mutex_);
  if (socket_ >= 0 && !HasHungUp(socket_)) return true;
  const Fd closed(std::exchange(socket_, -1));
  if (Clock::now() < next_attempt_) return false;
  next_attempt_ = Clock::now() + kBetweenAttempts;
  Connect();
  return false;  // until the new daemon has reset the board
}

void Daemon::Signal() {
  ++signals_;
  if (!Keep()) return;
  const std::lock_guard lock(mutex_);
  send(socket_, "", 1, MSG_NOSIGNAL);
}

void Daemon::Ring(uint32_t rank) {
  if (!node.board().asleep.Remove(rank)) return;
  node.board().rung.Add(rank);
  Signal();
}

void Daemon::Ring(std::span<const uint64_t> mask) {
  bool any = false;
  node.board().asleep.RemoveEach([&](uint32_t at) { return at < mask.size() ? mask[at] : ~0UL; },
                                 [&](uint32_t rank) {
                                   node.board().rung.Add(rank);
                                   any = true;
                                 });
  if (any) Signal();
}

void Daemon::RingAll() { Ring(std::span<const uint64_t>()); }

void Daemon::Doze(bool owes) {
  if (KnownAsleep() && !owes) return;
  node.board().asleep.Remove(process.rank);
  node.board().dozing.Add(process.rank);
  Signal();
}

bool Daemon::KnownAsleep() const { return node.board().asleep.Has(process.rank); }

}  // namespace lull::wait
