#include "quota.h"

#include "wire/rules.h"
#include "wire/text.h"

namespace lull {

void Quota::Update(const Usage& before, const Usage& now) {
  total_.memory += now.memory - before.memory;
  total_.disk += now.disk - before.disk;
  total_.links += now.links - before.links;
}

void Quota::Describe(Pressure& pressure) const {
  const double memory =
      static_cast<double>(total_.memory) / static_cast<double>(limits_.max_user_memory);
  const double disk =
      static_cast<double>(total_.disk + shelved_disk_) / static_cast<double>(limits_.max_user_disk);
  pressure.high = memory > 0.5;
  pressure.refuse_tasks.clear();
  pressure.refuse_results.clear();
  if (memory > 1) {
    pressure.refuse_tasks = fmt::format(
        "your jobs hold more than the limit of {} in the broker; let workers take tasks and "
        "collect results while you submit, or raise lulld's --max-user-memory",
        HumanBytes(limits_.max_user_memory));
  } else if (disk > 1) {
    pressure.refuse_tasks = fmt::format(
        "your jobs' journals are over the limit of {}; `lull remove` old jobs, or raise lulld's "
        "--max-user-disk",
        HumanBytes(limits_.max_user_disk));
  }
  // Work that has been done gets some room beyond the limit.
  if (std::max(memory, disk) > 1.25) pressure.refuse_results = pressure.refuse_tasks;
}

bool Quota::Overdrawn() const {
  return total_.memory > 2 * (limits_.max_user_memory + MaxMessageSize(limits_.job.max_task_size));
}

void Quota::CheckLink(bool counted) const {
  const uint64_t others = total_.links - (counted ? 1 : 0);
  if (others < limits_.max_user_connections) return;
  throw Fault(v1::CODE_LIMIT,
              "you have {} connections to the broker, which is the limit; detach some, or raise "
              "lulld's --max-user-connections",
              others);
}

void Quota::CheckJob(uint64_t jobs) const {
  if (jobs < limits_.max_user_jobs) return;
  throw Fault(v1::CODE_LIMIT,
              "you have {} jobs, which is the limit; `lull remove` old ones, or raise lulld's "
              "--max-user-jobs",
              jobs);
}

}  // namespace lull
