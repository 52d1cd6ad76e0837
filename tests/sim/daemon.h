// The real HostedJob, with its core and its journal, on a fake machine. Nothing happens in it but
// by these calls. Each checks the core's invariants afterwards, and throws std::logic_error.
#pragma once

#include <list>
#include <set>

#include "disk.h"
#include "hosted_job.h"
#include "pipe.h"

namespace lull::sim {

// What outlasts a daemon.
struct Machine {
  Instant now = Instant() + std::chrono::hours(1);
  uint64_t boot = 1;
  Disk disk;
  bool spans_nodes = false;
  std::set<pid_t> processes;
};

class Daemon {
 public:
  // An empty name is that of an unnamed job.
  Daemon(Machine& machine, const std::string& job, const JobSettings& settings);
  ~Daemon();

  // Takes the pipe's next request, or its closing.
  void Receive(Pipe& pipe);
  // The home notices that the way to a relay is broken.
  void Mislay(Pipe& pipe);
  bool has_port() const { return port_is_open_; }

  // A write is synced, or the daemon hears that the journal's thread is done.
  void StepDisk();
  bool disk_is_busy() const;

  // The processes that have ended, and that it has yet to hear of.
  std::vector<pid_t> UnnoticedDeaths() const;
  void NoticeDeath(pid_t pid);

  std::optional<Instant> next_timer() const;
  void RingTimer();

  // As if the user's other jobs held over half of the memory limit.
  void SetPressure(bool high);
  // As on SIGTERM.
  void Suspend();

  // Null unless the job is loaded.
  const Job* job() const;

 private:
  class Environment;
  class FakeLink;
  class FakePort;
  class FakeTimer;
  class FakeWatch;
  class FakeWorker;

  void Join(Link& link, v1::Request& request);
  void Host();
  void Check() const;

  Machine& machine_;
  const JobKey key_;
  Options options_;
  Quota quota_{options_};
  Usage others_;
  std::list<FakeTimer*> timers_;
  std::list<FakeWatch*> watches_;
  std::list<FakeLink*> links_;
  FakeWorker* worker_ = nullptr;
  bool port_is_open_ = false;
  std::pair<Instant, int> rings_at_;  // the time of the last ring, and how many there were then
  std::unique_ptr<HostedJob> job_;
};

}  // namespace lull::sim
