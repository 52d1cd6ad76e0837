#include "cli/submit.h"

#include "cli/admin.h"
#include "cli/counts.h"
#include "cli/inspector.h"
#include "client.h"
#include "wire/digest.h"
#include "wire/rules.h"
#include "wire/text.h"

namespace lull::cli {
namespace {

v1::Join LaunchOf(const NamedJob& job) {
  v1::Join join;
  join.set_job(job.name);
  join.mutable_launch()->set_size(1);
  join.mutable_launch()->set_only_submits(true);
  return join;
}

// Returns how many of the tasks are in the queue already. The broker would refuse a changed one
// too, but only after the launch has begun, and without knowing its line.
size_t CountKnown(const NamedJob& job, const std::string& queue, const TaskFile& file) try {
  size_t known = 0;
  Inspector(job).Read(v1::Read::KEPT, [&](const v1::Record& record) {
    const v1::StoredDigests& stored = record.stored_digests();
    if (stored.queue() != queue || stored.seat() != 0) return;
    for (const uint64_t digest : stored.digests()) {
      if (known == file.tasks().size()) return;
      if (const std::string_view task = file.tasks()[known++]; DigestOf(task) != digest) {
        throw Fault(v1::CODE_CHANGED,
                    "{} is not the task that job \"{}\" has in that place; give --append to add "
                    "these tasks after its own, or choose another job",
                    file.PlaceOf(task), job.name);
      }
    }
  });
  return known;
} catch (const Fault& fault) {
  // Of damage the launch will tell, and how to go on.
  if (fault.code() != v1::CODE_NO_JOB && fault.code() != v1::CODE_STORAGE) throw;
  return 0;
}

// An append would not bring back lost tasks, and its launch would end the job's note of them.
void CheckMayAppend(const NamedJob& job) try {
  const Inspector inspector(job);
  RequireIntact(FetchJob(job));
} catch (const Fault& fault) {
  if (fault.code() != v1::CODE_NO_JOB) throw;
}

}  // namespace

void Submit(const NamedJob& job, const std::string& queue, const TaskFile& file, bool append) {
  CheckName("queue", queue);
  if (append) CheckMayAppend(job);
  const size_t known = append ? 0 : CountKnown(job, queue, file);
  std::vector<lull_bytes> tasks;
  tasks.reserve(file.tasks().size());
  for (const std::string_view task : file.tasks()) tasks.push_back({task.data(), task.size()});

  Client client(job.broker, LaunchOf(job));
  if (append) {
    const auto lock = client.session().Enter();
    client.session().next().add_updates()->set_append_to(queue);
  }
  client.Submit(queue, tasks, {});
  client.Close(queue);
  client.Leave();
  fmt::print("Submitted {}{}.\n", Counted(tasks.size() - known, "task"),
             known > 0 ? fmt::format("; the job had the first {} already", known) : "");
}

void Retry(const NamedJob& job) {
  const Inspector inspector(job);
  const v1::JobStatus status = FetchJob(job);
  RequireAllSubmitted(status);  // since a launch would forget that
  const v1::QueueStatus& total = status.total();
  const uint64_t count = total.failed() + total.cancelled();
  if (count == 0) return fmt::print("No task has failed.\n");
  Client(job.broker, LaunchOf(job)).Leave();
  fmt::print("Queued {} again.\n", Counted(count, "task"));
}

}  // namespace lull::cli
