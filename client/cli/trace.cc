#include "cli/trace.h"

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <chrono>
#include <optional>

#include "cli/inspector.h"
#include "cli/json.h"
#include "lull/v1/output.pb.h"
#include "wire/ids.h"

namespace lull::cli {
namespace {

// The wall clock, in microseconds.
using Time = int64_t;

struct Start {
  Time time = 0;
  uint32_t member = 0;
  uint32_t queue = 0;
  uint64_t index = 0;
};

// Numbers each name by its first appearance, from 1.
class Names {
 public:
  uint32_t NumberOf(const std::string& name) {
    const auto [entry, fresh] = numbers_.try_emplace(name, names_.size() + 1);
    if (fresh) names_.push_back(name);
    return entry->second;
  }
  const std::string& operator[](uint32_t number) const { return names_[number - 1]; }

 private:
  absl::flat_hash_map<std::string, uint32_t> numbers_;
  std::vector<std::string> names_;
};

class Trace {
 public:
  explicit Trace(std::string job) : job_(std::move(job)) { fmt::print("{{\"traceEvents\":["); }

  void Add(const v1::Record& record) {
    if (record.has_clock_offset()) clock_offset_ = record.clock_offset();
    const v1::Timeline& events = record.timeline();
    Time time = clock_offset_;
    for (int at = 0; at < events.kinds_size(); ++at) {
      time += events.micros(at);
      if (!origin_) origin_ = time;
      const TaskId first = events.first_ids(at);
      if (events.kinds(at) != v1::Timeline::STARTED) {
        End(first, first + events.counts(at), time, v1::Timeline::Kind_Name(events.kinds(at)));
        continue;
      }
      Start start{time,
                  members_.NumberOf(events.member_names(static_cast<int>(events.members(at)))),
                  queues_.NumberOf(events.queue_names(static_cast<int>(events.queues(at)))),
                  events.indexes(at)};
      End(first, first + events.counts(at), time, "lost");  // with a daemon
      for (TaskId id = first; id < first + events.counts(at); ++id) {
        running_[id] = start;
        if (!IsChild(id)) ++start.index;
      }
    }
  }

  void Finish() {
    const auto now = std::chrono::system_clock::now().time_since_epoch();
    End(0, ~TaskId{0}, std::chrono::floor<std::chrono::microseconds>(now).count(), "running");
    WriteName("process_name", 0, job_);
    fmt::print("\n]}}\n");
  }

 private:
  static bool IsChild(TaskId id) { return (id & kSubmittedBit) == 0; }

  // A task whose start was lost with a daemon is left out.
  void End(TaskId begin, TaskId end, Time time, const std::string& outcome) {
    for (auto task = running_.lower_bound(begin); task != running_.end() && task->first < end;) {
      const auto [first, start] = *task;
      uint64_t count = 0;
      for (; task != running_.end() && task->first == first + count && task->first < end &&
             task->second.time == start.time && task->second.member == start.member;
           ++count) {
        task = running_.erase(task);
      }
      WriteSlice(start, IsChild(first), count, std::max(time, start.time), outcome);
    }
  }

  void WriteSlice(const Start& start, bool child, uint64_t count, Time end,
                  const std::string& outcome) {
    v1::TraceEvent event;
    event.set_name(
        fmt::format("{} {}{}{}", queues_[start.queue], child ? "child of " : "", start.index,
                    count > 1 && !child ? fmt::format("-{}", start.index + count - 1) : ""));
    event.set_cat(queues_[start.queue]);
    event.set_ph("X");
    event.set_ts(static_cast<double>(start.time - *origin_));
    event.set_dur(static_cast<double>(end - start.time));
    event.set_pid(1);
    event.set_tid(ThreadFor(start, end));
    event.mutable_args()->set_outcome(absl::AsciiStrToLower(outcome));
    Write(event);
  }

  // Slices come in the order of their ends, so a thread is free if its last has ended.
  uint32_t ThreadFor(const Start& start, Time end) {
    auto& threads = threads_[start.member];
    auto free = threads.upper_bound(start.time);
    uint32_t thread = 0;
    if (free == threads.begin()) {
      const std::string& member = members_[start.member];
      // A rank's first thread has its number, from 1, so that viewers put the ranks in order.
      const bool is_rank = std::sscanf(member.c_str(), "rank %u", &thread) == 1;
      thread = is_rank && used_.insert(thread + 1).second ? thread + 1 : ++last_thread_;
      WriteName("thread_name", thread, member);
    } else {
      thread = (--free)->second;
      threads.erase(free);
    }
    threads.emplace(end, thread);
    return thread;
  }

  void WriteName(const char* kind, uint32_t thread, const std::string& name) {
    v1::TraceEvent event;
    event.set_name(kind);
    event.set_ph("M");
    event.set_pid(1);
    event.set_tid(thread);
    event.mutable_args()->set_name(name);
    Write(event);
  }

  void Write(const v1::TraceEvent& event) {
    fmt::print("{}\n{}", std::exchange(separator_, ","), AsJsonLine(event));
  }

  std::string job_;
  const char* separator_ = "";
  Time clock_offset_ = 0;
  std::optional<Time> origin_;
  Names members_;
  Names queues_;
  absl::btree_map<TaskId, Start> running_;
  absl::flat_hash_map<uint32_t, absl::btree_multimap<Time, uint32_t>>
      threads_;                         // by member and end
  absl::flat_hash_set<uint32_t> used_;  // by ranks
  uint32_t last_thread_ = 10'000'000;
};

}  // namespace

void WriteTrace(const NamedJob& job) {
  Inspector inspector(job);
  Trace trace(job.name);
  const std::optional<Fault> damage = inspector.ReadIntact(
      v1::Read::TIMELINE, [&](const v1::Record& record) { trace.Add(record); });
  trace.Finish();
  if (damage) throw Fault(*damage);
}

}  // namespace lull::cli
