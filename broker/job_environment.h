// All that a hosted job needs of the machine: its clock, disk, processes and network. The daemon
// has the real ones, and the simulation in tests/ has fakes.
#pragma once

#include <sys/types.h>

#include <functional>
#include <memory>

#include "core/effects.h"
#include "journal/journal_store.h"

namespace lull {

class HostedJob;

// Calls a handler once, some time after it was asked to. While it is not set, nothing runs.
class Timer {
 public:
  virtual ~Timer() = default;

  // Makes it ring at `when` or earlier; the handler must check the time.
  virtual void RingBy(Instant when) = 0;
  // Does nothing if it is set already.
  virtual void RingWithin(Instant::duration delay) = 0;
};

// Does blocking work on another thread. Its destructor waits for that, and drops its `done`.
class Worker {
 public:
  using Done = std::function<void(const std::optional<Fault>& failure)>;

  virtual ~Worker() = default;

  // Runs `work`, and then `done` on the event loop, which may destroy the worker. One at a time.
  virtual void Start(std::function<void()> work, Done done) = 0;
  virtual bool busy() const = 0;
};

// Calls a handler when a process has ended. The handler must destroy the watch.
class ProcessWatch {
 public:
  virtual ~ProcessWatch() = default;

  // Tells the process from every other that has had or will have its pid. Zero if unknown.
  virtual uint64_t birth() const = 0;
};

// The way by which members on other nodes reach a job.
class Port {
 public:
  // The job must have forgotten their links, as it has after Dismiss.
  virtual ~Port() = default;

  virtual const v1::Home& home() const = 0;
  virtual uint64_t links() const = 0;
  // Tells the relays that have asked for the status since it last changed.
  virtual void NoteChange() = 0;
  // For when only links are left that are no members.
  virtual void Dismiss(const Fault& fault) = 0;
};

// Each function that makes something throws a Fault if it cannot.
class JobEnvironment {
 public:
  virtual ~JobEnvironment() = default;

  virtual Instant Now() const = 0;
  // Changes when the node boots.
  virtual uint64_t node() const = 0;
  // The job's status is no longer what it was.
  virtual void NoteChange() = 0;

  virtual std::unique_ptr<Timer> NewTimer(std::function<void()> handler) = 0;
  virtual std::unique_ptr<Worker> NewWorker() = 0;
  // Null if the process has ended, or lies in a pid namespace that we cannot see.
  virtual std::unique_ptr<ProcessWatch> WatchProcess(pid_t pid, std::function<void()> on_end) = 0;

  // `home` is empty, or that of the port before a restart.
  virtual std::unique_ptr<Port> OpenPort(const v1::Home& home, HostedJob& job) = 0;
  // A restarted daemon opens the port of a job for which this was last true.
  virtual void NoteSpanning(bool spans_nodes) = 0;

  // These block. The last two are for a journal that is not open.
  virtual std::unique_ptr<JournalStore> OpenJournal() = 0;
  virtual void DeleteJournal() = 0;
  // Returns its new name.
  virtual std::string SetJournalAside() = 0;
};

}  // namespace lull
