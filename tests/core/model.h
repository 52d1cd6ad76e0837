// The rules of a job, written as plainly as possible, to hold the core against.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "lull/v1/member.pb.h"

namespace lull {

// Tasks are known by their bytes, which are unique, and members by their rank.
struct Model {
  static constexpr int kNobody = -1;

  struct Task {
    std::string bytes;
    std::string queue;
    double priority = 0;
    int owner = 0;
    int holder = kNobody;
    int deaths = 0;
    std::optional<v1::Outcome> outcome;
    bool collected = false;
    bool forfeited = false;

    bool waiting() const { return !outcome && holder == kNobody; }
  };

  struct Member {
    bool TakesUntimed() const { return !taking.empty() && !timed; }
    bool Waits() const { return !taking.empty() || !collecting.empty(); }

    bool present = true;
    std::set<std::string> closed;
    std::vector<std::string> taking;
    std::string collecting;
    bool timed = false;
    int seconds_since_stop = 0;
  };

  template <class Predicate>
  bool AnyTask(Predicate predicate) const {
    return std::ranges::any_of(tasks, predicate);
  }

  // The task that a take must give.
  Task* Next(const std::vector<std::string>& queues) {
    for (const std::string& queue : queues) {
      Task* best = nullptr;
      for (Task& task : tasks) {
        if (task.queue == queue && task.waiting() &&
            (best == nullptr || task.priority > best->priority)) {
          best = &task;
        }
      }
      if (best != nullptr) return best;
    }
    return nullptr;
  }

  bool Ends(const std::string& queue) const {
    if (finished.contains(queue) || stopped.contains(queue)) return true;
    const auto could_add = [&](const Task& task) {
      if (task.outcome) return false;
      if (task.queue == queue) return true;
      return task.holder != kNobody &&
             !(members[task.holder].TakesUntimed() &&
               std::ranges::count(members[task.holder].taking, queue) != 0);
    };
    return !AnyTask(could_add) && std::ranges::all_of(members, [&](const Member& member) {
      return !member.present || member.closed.contains(queue) || member.TakesUntimed();
    });
  }

  bool AllEnd(const std::vector<std::string>& queues) const {
    return std::ranges::all_of(queues, [&](const std::string& queue) { return Ends(queue); });
  }

  bool AllWaitUntimed() const {
    return std::ranges::any_of(members, &Member::present) &&
           std::ranges::all_of(members, [](const Member& member) {
             return !member.present || (member.Waits() && !member.timed);
           });
  }

  void Add(Task task) {
    if (stopped.contains(task.queue)) task.outcome = v1::OUTCOME_CANCELLED;
    tasks.push_back(std::move(task));
  }

  bool IsSpared(const Task& task) const { return !task.outcome && stopped.contains(task.queue); }
  bool AnySpared() const {
    return AnyTask([&](const Task& task) { return IsSpared(task); });
  }

  void Finish(Task& task, bool failed) const {
    task.outcome = !failed          ? v1::OUTCOME_DONE
                   : IsSpared(task) ? v1::OUTCOME_CANCELLED
                                    : v1::OUTCOME_FAILED;
  }

  void Stop(const std::string& queue, int rank) {
    if (finished.contains(queue) || !stopped.insert(queue).second) return;
    for (Task& task : tasks) {
      if (task.queue != queue || task.outcome) continue;
      if (task.holder == rank) {
        members[rank].seconds_since_stop = 0;
      } else {
        task.outcome = v1::OUTCOME_CANCELLED;
      }
    }
  }

  void Forfeit(int rank) {
    for (Task& task : tasks) {
      if (task.holder != rank || !IsSpared(task)) continue;
      task.outcome = v1::OUTCOME_CANCELLED;
      task.forfeited = true;
    }
  }

  void BeginWait(int rank) {
    const Member& member = members[rank];
    if (AnyTask([&](const Task& task) {
          return task.holder == rank && IsSpared(task) &&
                 (task.queue == member.collecting ||
                  std::ranges::count(member.taking, task.queue) > 0);
        })) {
      Forfeit(rank);
    }
  }

  void PassSecond() {
    for (int rank = 0; rank < std::ssize(members); ++rank) {
      if (++members[rank].seconds_since_stop == 10) Forfeit(rank);
    }
  }

  void Remove(int rank, bool died) {
    members[rank] = {.present = false};
    Forfeit(rank);
    for (Task& task : tasks) {
      if (task.holder != rank || task.outcome) continue;
      task.holder = kNobody;
      if (died && ++task.deaths == 3) task.outcome = v1::OUTCOME_FAILED;
    }
  }

  std::vector<Task> tasks;  // in order of arrival
  std::vector<Member> members;
  std::set<std::string> finished;
  std::set<std::string> stopped;
};

}  // namespace lull
