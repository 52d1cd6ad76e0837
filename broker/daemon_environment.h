// The real surroundings of a job in lulld.
#pragma once

#include "facilities.h"
#include "job_environment.h"
#include "journal/shelf.h"

namespace lull {

class DaemonEnvironment final : public JobEnvironment {
 public:
  // Throws a Fault if this daemon cannot store such a job.
  DaemonEnvironment(Facilities& facilities, const Shelf& shelf, JobKey key)
      : facilities_(facilities), shelf_(shelf), key_(std::move(key)), path_(shelf.PathOf(key_)) {}

  Instant Now() const override { return lull::Now(); }
  uint64_t node() const override;
  void NoteChange() override { facilities_.note_change(); }
  std::unique_ptr<Timer> NewTimer(std::function<void()> handler) override;
  std::unique_ptr<Worker> NewWorker() override;
  std::unique_ptr<ProcessWatch> WatchProcess(pid_t pid, std::function<void()> on_end) override;
  std::unique_ptr<Port> OpenPort(const v1::Home& home, HostedJob& job) override;
  void NoteSpanning(bool spans_nodes) override { shelf_.NoteSpanning(key_, spans_nodes); }
  std::unique_ptr<JournalStore> OpenJournal() override;
  void DeleteJournal() override;
  std::string SetJournalAside() override;

 private:
  Facilities& facilities_;
  const Shelf& shelf_;
  const JobKey key_;
  const std::filesystem::path path_;
};

}  // namespace lull
