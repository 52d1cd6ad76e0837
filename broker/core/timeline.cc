#include "core/timeline.h"

namespace lull {
namespace {

constexpr int kEventsPerRecord = 4096;

int64_t Micros(Instant when) {
  return std::chrono::floor<std::chrono::microseconds>(when.time_since_epoch()).count();
}

}  // namespace

void Timeline::Note(Instant now, v1::Timeline::Kind kind, const Member& member, TaskRef task) {
  if (IsCall(task.id())) return;
  const Batch& batch = *task.batch;
  if (last_.next_id == task.id() && last_.when == now && last_.kind == kind &&
      last_.member == member.id && last_.parent == batch.origin.parent) {
    ++last_.next_id;
    ++*open_.mutable_timeline()->mutable_counts()->rbegin();
    return;
  }
  if (open_.timeline().kinds_size() == kEventsPerRecord) Seal();
  v1::Timeline& events = *open_.mutable_timeline();
  const auto [who, new_member] = members_.try_emplace(member.id, members_.size());
  if (new_member)
    events.add_member_names(fmt::format("{} on {}", member.Name(), member.arrival.host()));
  const auto [where, new_queue] = queues_.try_emplace(batch.queue, queues_.size());
  if (new_queue) events.add_queue_names(batch.queue->name);
  events.add_kinds(kind);
  events.add_micros(Micros(now) - Micros(last_.when));
  events.add_members(who->second);
  events.add_first_ids(task.id());
  events.add_counts(1);
  events.add_queues(where->second);
  events.add_indexes(batch.IndexOf(task.at));
  last_ = {now, kind, member.id, task.id() + 1, batch.origin.parent};
}

void Timeline::Seal() {
  if (open_.timeline().kinds().empty()) return;
  sealed_.Append(open_);
  open_.mutable_timeline()->Clear();
  members_.clear();
  queues_.clear();
  last_ = {};
}

Rows Timeline::Take() {
  Seal();
  return std::exchange(sealed_, {});
}

}  // namespace lull
