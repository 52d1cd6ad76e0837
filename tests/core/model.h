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

  void Stop(const std::string& queue) {
    stopped.insert(queue);
    for (Task& task : tasks) {
      if (task.queue == queue && !task.outcome) task.outcome = v1::OUTCOME_CANCELLED;
    }
  }

  void Remove(int rank, bool died) {
    members[rank] = {.present = false};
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
