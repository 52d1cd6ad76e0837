// lulld: puts the parts together, and stops on a signal or when it is no longer needed.
#include <absl/synchronization/mutex.h>
#include <malloc.h>
#include <sys/signalfd.h>
#include <sys/stat.h>

#include <csignal>
#include <filesystem>
#include <thread>

#include "background.h"
#include "broker.h"
#include "door.h"
#include "listener.h"
#include "log.h"
#include "rpc/server.h"
#include "systemd.h"
#include "wire/grpc_threads.h"
#include "wire/text.h"

namespace lull {
namespace {

// Must come before any thread starts, so that all of them inherit the mask.
Fd StopSignals() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGTERM, SIGINT}) {
    std::signal(signal, SIG_DFL);
    sigaddset(&signals, signal);
  }
  pthread_sigmask(SIG_SETMASK, &signals, nullptr);
  return Fd(Checked(signalfd(-1, &signals, SFD_CLOEXEC), "catch signals"));
}

// Messages come and go in bursts, and a page that went back to the kernel costs a fault to get
// again. What a job leaves behind is returned when the broker is idle.
void KeepFreedMemory() {
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 128 << 20);
  mallopt(M_ARENA_MAX, 1);
}

// A job or a lane that runs out of memory ends alone. Anywhere else, that leaves the daemon's state
// unknown. It is no bug to dump core for, and the members will return to the next daemon.
void ExitWhenOutOfMemory() {
  static const std::terminate_handler usual = std::set_terminate([] {
    try {
      if (std::current_exception()) throw;
    } catch (const std::bad_alloc&) {
      std::fputs("lulld: out of memory; exiting\n", stderr);
      _exit(v1::CODE_SYSTEM);
    } catch (...) {
      usual();
    }
    usual();
  });
}

// Stops the daemon once it has had no member and no new connection for a while.
class IdleExit {
 public:
  IdleExit(Reactor& reactor, const Broker& broker, double seconds)
      : linger_(std::chrono::ceil<Instant::duration>(std::chrono::duration<double>(seconds))),
        alarm_(reactor, [this, &reactor, &broker] {
          if (!broker.idle()) return;
          if (Now() < due_) return alarm_.RingBy(due_);
          Log("nobody is attached; exiting");
          reactor.Quit();
        }) {
    Postpone();
  }

  void Postpone() {
    due_ = Now() + linger_;
    alarm_.RingBy(due_);
  }

 private:
  Instant::duration linger_;
  Instant due_;
  Alarm alarm_;
};

void Serve(Options options) {
  umask(0077);
  if (options.is_private) {
    options.socket = std::filesystem::absolute(options.socket);
    options.state_dir = std::filesystem::absolute(options.state_dir);
    LeaveParent();
  }
  AllowManyDescriptors();
  KeepFreedMemory();
  ExitWhenOutOfMemory();
  // Debian builds Abseil with this check on, and gRPC pays for it on every lock.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  Reactor reactor;
  Listener listener(options);
  const Watch signals(reactor, StopSignals(), [&] { reactor.Quit(); });
  CheckRoomForGrpcThreads();
  Broker broker(reactor, options);
  Peers peers(2 * options.max_user_connections);
  Lanes lanes(reactor, options);
  rpc::Server server(broker, peers, lanes, options);
  Door door(reactor, peers, server, lanes, broker);

  std::optional<IdleExit> idle_exit;
  if (options.is_private || listener.activated()) {
    idle_exit.emplace(reactor, broker, options.linger_seconds);
    broker.OnIdle([&] { idle_exit->Postpone(); });
  }
  listener.Serve(reactor, [&](Fd connection) {
    if (idle_exit) idle_exit->Postpone();
    door.Admit(std::move(connection));
  });
  if (options.is_private) LeaveStandardError(options.socket + ".log");
  Log("version {} is listening on {}", LULL_VERSION,
      listener.activated() ? "systemd's socket" : Printable(options.socket));
  TellSystemd("READY=1");

  const std::jthread events([&] {
    pthread_setname_np(pthread_self(), "lull-reactor");
    reactor.Run();
    TellSystemd("STOPPING=1");
    {
      const std::lock_guard lock(reactor.mutex());
      listener.Close();
      door.Close();
      broker.Suspend();
    }
    server.Stop();
  });
  server.Run(reactor);
}

}  // namespace
}  // namespace lull

int main(int argc, char** argv) {
  try {
    lull::Serve(lull::ParseOptions(argc, argv));
    return 0;
  } catch (const std::exception& error) {
    const lull::Fault fault = lull::AsFault(error);
    lull::Log("{}", fault.what());
    return fault.code();
  }
}
