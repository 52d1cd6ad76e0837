// Keeps one job's core and its file in step, and says when a reply may leave: store, then answer.
#pragma once

#include <atomic>

#include "core/job.h"
#include "job_environment.h"

namespace lull {

class Journal {
 public:
  // Each is called from the reactor, and may destroy the journal.
  struct Listener {
    std::function<void()> on_progress;             // something is stored, loaded or closed
    std::function<void(const Fault&)> on_failure;  // nothing more will be
  };

  // Starts to load the file into `job`, which nobody may touch until the first progress. The
  // journal takes the records out of `effects`.
  Journal(JobEnvironment& environment, Job& job, Effects& effects, Listener listener);

  // What loading found wrong. While there is any, the journal only reads, and unless it is
  // resumable the job holds nothing of use.
  const std::optional<Damage>& damage() const { return damage_; }
  // Goes on from what is intact, for damage that is resumable.
  void AcceptDamage() { damage_.reset(); }
  // Moves the damaged file out of the way, and then fails with a message that says so.
  void SetAside();

  bool closing() const { return state_ == kClosing || state_ == kClosed; }
  bool closed() const { return state_ == kClosed; }
  uint64_t bytes() const { return bytes_; }

  // All records so far are stored once `stored()` has reached this.
  uint64_t mark() const { return started_ + (HasUnwritten() ? 1 : 0); }
  uint64_t stored() const { return stored_; }

  // Sees to it that the records get stored: at once if `awaited`, and otherwise within moments.
  void Write(bool awaited);

  // Gives all that the job has archived, or else starts to read it and gives nothing yet. Unless
  // `with_results`, they are only counted. Throws a Fault if it is over `max_bytes`.
  std::optional<Rows> TakeHistory(bool with_results, uint64_t max_bytes);
  // For after Job::Launch: the next commit is a snapshot, which has taken over the retries.
  void NoteLaunch() { launched_ = true; }

  // Calls `on_page` from the reactor with the reply to `read`, unless the journal fails first.
  void Read(const v1::Read& read, std::function<void(v1::Reply)> on_page);

  // Stores what is left, and closes the file or deletes it.
  void Close(bool remove);
  // Closes the file as it is, since the job is no longer fit to be stored.
  void Abandon();
  // Stores what is left and closes the file, before it returns. For when the daemon stops.
  void Flush();

 private:
  enum State { kLoading, kOpen, kClosing, kClosed };

  struct Reading {
    v1::Read read;
    uint64_t mark;  // that must be stored first
    std::function<void(v1::Reply)> on_page;
  };

  bool HasUnwritten() const {
    return !damage_ && (launched_ || timeline_wanted_ || !effects_.store.empty());
  }
  bool MostHasEnded() const;
  bool Postpone();
  JournalStore::Commit TakeCommit();
  std::optional<Damage> Load();
  void LoadHistory();
  void ReadPage(Reading reading);
  void FillPage(const v1::Read& read, v1::Reply& page);
  void StartCommit();
  void Store(const JournalStore::Commit& commit);
  void Start(std::function<void()> work, std::function<void()> then);
  void Continue();

  JobEnvironment& environment_;
  Job& job_;
  Effects& effects_;
  Listener listener_;
  State state_ = kLoading;
  std::optional<Damage> damage_;
  bool set_aside_ = false;
  bool remove_ = false;
  bool due_ = false;
  bool launched_ = false;
  bool timeline_wanted_ = false;
  uint64_t started_ = 0;
  uint64_t stored_ = 0;
  uint64_t log_bytes_ = 0;
  uint64_t ended_at_look_ = 0;  // tasks, when the alarm last rang
  std::atomic<uint64_t> bytes_ = 0;

  bool history_wanted_ = false;
  bool history_has_results_ = false;
  bool history_too_large_ = false;
  uint64_t max_history_bytes_ = 0;
  std::optional<Rows> history_;  // kept up to date from when it is read until it is taken
  std::deque<Reading> readings_;
  bool read_last_ = false;  // reads and commits take turns
  std::unique_ptr<Timer> soon_;
  std::unique_ptr<JournalStore> file_;  // the worker's
  std::unique_ptr<Worker> worker_;      // last, so that it stops first
};

}  // namespace lull
