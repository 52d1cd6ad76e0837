#include "daemon_environment.h"

#include "journal/journal_file.h"
#include "journal/worker_thread.h"
#include "process.h"
#include "span/far_members.h"
#include "wire/node_identity.h"

namespace lull {
namespace {

class PidfdWatch final : public ProcessWatch {
 public:
  // The process is opened first, so that the birth is that of the one that we then watch.
  PidfdWatch(Reactor& reactor, pid_t pid, Fd process, std::function<void()> on_end)
      : birth_(BirthOf(pid)), watch_(reactor, std::move(process), std::move(on_end)) {}

  uint64_t birth() const override { return birth_; }

 private:
  uint64_t birth_;
  Watch watch_;
};

}  // namespace

uint64_t DaemonEnvironment::node() const { return NodeIdentity(); }

std::unique_ptr<Timer> DaemonEnvironment::NewTimer(std::function<void()> handler) {
  return std::make_unique<Alarm>(facilities_.reactor, std::move(handler));
}

std::unique_ptr<Worker> DaemonEnvironment::NewWorker() {
  return std::make_unique<WorkerThread>(facilities_.reactor);
}

std::unique_ptr<ProcessWatch> DaemonEnvironment::WatchProcess(pid_t pid,
                                                              std::function<void()> on_end) {
  Fd process = OpenProcess(pid);
  if (!process) return nullptr;
  return std::make_unique<PidfdWatch>(facilities_.reactor, pid, std::move(process),
                                      std::move(on_end));
}

std::unique_ptr<Port> DaemonEnvironment::OpenPort(const v1::Home& home, HostedJob& job) {
  return std::make_unique<FarMembers>(facilities_, home, job);
}

std::unique_ptr<JournalStore> DaemonEnvironment::OpenJournal() {
  Shelf::MakeRoomFor(path_);
  return std::make_unique<JournalFile>(path_, /*durable=*/!key_.name.empty());
}

void DaemonEnvironment::DeleteJournal() { JournalFile::Delete(path_); }

std::string DaemonEnvironment::SetJournalAside() { return JournalFile::SetAside(path_).filename(); }

}  // namespace lull
