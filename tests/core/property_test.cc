// Drives the core with random histories, and checks every reply and every silence against the
// model. RC_PARAMS="seed=7 max_success=100000" runs others.
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "core/job.h"
#include "model.h"
#include "wire/payloads.h"

namespace lull {
namespace {

constexpr int kRanks = 5;

std::vector<TaskId> Unreceived(const Account& account, uint64_t received) {
  std::vector<TaskId> ids;
  for (const v1::Results& pack : account.mailbox.packs()) {
    for (int at = 0; at < pack.ids_size(); ++at) {
      if (pack.position() + at >= received) ids.push_back(pack.ids(at));
    }
  }
  return ids;
}

// Members here collect from any queue, which may look like a slip of the finger.
bool IsFarewell(const v1::Reply& reply) {
  return reply.code() == v1::CODE_OK || reply.message().ends_with("is that name misspelt?");
}

class History {
 public:
  History() {
    v1::Header header;
    header.set_id(1);
    header.set_ranks(kRanks);
    job_.Launch(now_, header, {}, effects_);
    effects_.store = job_.Snapshot();
    model_.members.resize(kRanks);
    for (int rank = 0; rank < kRanks; ++rank) {
      Join(rank, /*returning=*/false);
    }
  }

  // One number holds all of a step's choices, so that a failing history shrinks well.
  void Step(uint32_t choices) {
    choices_ = choices * uint64_t{0x9e3779b97f4a7c15} >> 8;
    const int rank = Draw(kRanks);
    const int action = Draw(100);
    if (!model_.members[rank].present) return;
    if (action < 2) {
      model_.Remove(rank, true);
      job_.Lose(now_, rank + 1, effects_);
    } else if (action < 8) {
      now_ += std::chrono::seconds(1);
      model_.PassSecond();
      job_.Expire(now_, effects_);
    } else if (!model_.members[rank].Waits()) {
      v1::Request request = Act(rank, action);
      asked_[rank] = request;
      job_.Apply(now_, rank + 1, request, effects_);
      if (action % 4 == 0 && effects_.send.size() == 1 && effects_.send[0].reply.has_tasks() &&
          request.has_take()) {
        effects_.send.clear();
        Reconnect(rank);
      }
    } else if (action < 20) {
      Reconnect(rank);
    }
    job_.CheckInvariants();
    CheckReplies();
    CheckSilences();
    if (Draw(50) == 0) effects_.store = job_.Snapshot();
  }

  // The stored records alone must give the same tasks and results.
  void CheckReplay() {
    Ledger replayed;
    effects_.store.ForEach([&](v1::Record& record) { replayed.Apply(now_, record); });
    for (const Queue& queue : job_.ledger().queues()) {
      const Queue& again = replayed.QueueNamed(queue.name);
      RC_ASSERT(again.outcomes == queue.outcomes);
      RC_ASSERT(again.waiting + again.running == queue.waiting + queue.running);
      RC_ASSERT(again.Ended() == queue.Ended());
      for (const auto& [seat, account] : queue.accounts) {
        RC_ASSERT(Unreceived(*again.FindAccount(seat), account.mailbox.sent()) ==
                  Unreceived(account, account.mailbox.sent()));
      }
    }
  }

 private:
  void Join(int rank, bool returning) {
    v1::Join join;
    join.mutable_rank()->set_rank(rank);
    join.set_nonce(rank + 1);
    join.set_returning(returning);
    job_.Admit(now_, join, {}, effects_);
  }

  // A waiting member loses its connection, and perhaps its reply. The model does not notice.
  void Reconnect(int rank) {
    job_.Interrupt(now_, rank + 1, effects_);
    Join(rank, /*returning=*/true);
    v1::Request request = asked_[rank];
    request.mutable_returned();
    for (const std::string& bytes : held_[rank]) request.mutable_returned()->add_held(ids_[bytes]);
    job_.Apply(now_, rank + 1, request, effects_);
  }

  int Draw(int bound) {
    return static_cast<int>(std::exchange(choices_, choices_ / bound) % bound);
  }
  std::string DrawQueue() {
    return {static_cast<char>('a' + model_.finished.size() / 2 + Draw(3))};
  }

  void DrawTasks(v1::Submit& submit, const std::string& queue, int owner, bool count) {
    submit.set_queue(queue);
    submit.set_priority(Draw(3));
    for (int left = Draw(3); left >= 0; --left) {
      const std::string bytes = std::to_string(++serial_);
      Append(*submit.mutable_tasks(), bytes);
      if (count) model_.Add({bytes, queue, submit.priority(), owner});
    }
  }

  void DrawFinish(v1::Finish& finish, int rank, const std::string& queue) {
    const std::string bytes =
        held_[rank]
            .extract(std::next(held_[rank].begin(), Draw(static_cast<int>(held_[rank].size()))))
            .value();
    finish.add_ids(ids_.at(bytes));
    Append(*finish.mutable_results(), bytes);
    Model::Task& task = Find(bytes);
    finish.set_failed(Draw(5) == 0 || task.forfeited);  // whose result would be refused
    const bool counts = !task.outcome;
    if (counts) model_.Finish(task, finish.failed());
    if (!finish.failed() && Draw(4) == 0 && !model_.finished.contains(queue)) {
      DrawTasks(*finish.add_children(), queue, task.owner, counts);
    }
  }

  v1::Request Act(int rank, int action) {
    Model::Member& member = model_.members[rank];
    const std::string queue = DrawQueue();
    v1::Request request;
    if (action < 9) {
      model_.Remove(rank, false);
      request.set_leave(true);
    } else if (action < 10) {
      model_.Stop(queue, rank);
      request.add_updates()->set_stop(queue);
    } else if (action < 16) {
      member.closed.insert(queue);
      request.add_updates()->set_close(queue);
    } else if (action < 26 && !member.closed.contains(queue) && !model_.finished.contains(queue)) {
      DrawTasks(*request.add_updates()->mutable_submit(), queue, rank, true);
    } else if (action < 85 && !held_[rank].empty()) {
      DrawFinish(*request.add_updates()->mutable_finish(), rank, queue);
    } else {
      member.timed = Draw(4) == 0;
      if (member.timed) request.set_seconds(Draw(3));
      if (Draw(4) == 0) {
        request.mutable_collect()->set_queue(member.collecting = queue);
      } else {
        member.taking = Draw(2) == 0 ? std::vector{queue} : std::vector{queue, DrawQueue()};
        request.mutable_take()->mutable_queues()->Add(member.taking.begin(), member.taking.end());
        request.mutable_take()->set_most(Draw(3));
      }
      model_.BeginWait(rank);
    }
    return request;
  }

  Model::Task& Find(const std::string& bytes) {
    return *std::ranges::find(model_.tasks, bytes, &Model::Task::bytes);
  }

  void CheckTasks(int rank, const v1::Tasks& tasks) {
    PayloadReader reader(tasks.payloads());
    for (const TaskId id : tasks.ids()) {
      Model::Task* next = model_.Next(model_.members[rank].taking);
      RC_ASSERT(next != nullptr);
      RC_ASSERT(next->bytes == reader.Next());
      next->holder = rank;
      held_[rank].insert(next->bytes);
      ids_[next->bytes] = id;
    }
  }

  void CheckResults(int rank, const v1::Results& results) {
    PayloadReader reader(results.payloads());
    for (int at = 0; at < results.ids_size(); ++at) {
      const std::string_view bytes = reader.Next();
      const auto task = std::ranges::find_if(model_.tasks, [&](const Model::Task& task) {
        return Due(task, rank) && task.outcome == results.outcomes(at) &&
               (bytes.empty() || task.bytes == bytes ||
                (task.deaths == 3 && bytes.starts_with("3 workers")));
      });
      RC_ASSERT(task != model_.tasks.end());
      task->collected = true;
    }
  }

  bool Due(const Model::Task& task, int rank) const {
    return task.owner == rank && task.queue == model_.members[rank].collecting && !task.collected;
  }

  void CheckReplies() {
    // Ends and stalls wake several members at once, so they are judged before any of them goes on.
    std::vector<int> woken;
    for (const Delivery& delivery : std::exchange(effects_.send, {})) {
      const int rank = static_cast<int>(delivery.to) - 1;
      const v1::Reply& reply = delivery.reply;
      Model::Member& member = model_.members[rank];
      RC_ASSERT((reply.last() ? IsFarewell(reply) : member.Waits()));
      if (reply.has_tasks()) CheckTasks(rank, reply.tasks());
      if (reply.has_results()) CheckResults(rank, reply.results());
      if (reply.code() == v1::CODE_TIMEOUT) RC_ASSERT(member.timed);
      if (reply.code() == v1::CODE_STALLED) {
        RC_ASSERT(model_.AllWaitUntimed());
        RC_ASSERT(member.taking.empty() || !model_.AllEnd(member.taking));
        woken.push_back(rank);
      } else if (reply.code() > v1::CODE_OK && reply.code() != v1::CODE_TIMEOUT &&
                 !member.taking.empty()) {
        RC_ASSERT(model_.AllEnd(member.taking));
        model_.finished.insert(member.taking.begin(), member.taking.end());
        woken.push_back(rank);
      } else {
        if (reply.code() == v1::CODE_FINISHED) {
          RC_ASSERT(!model_.AnyTask([&](const auto& task) { return Due(task, rank); }));
        }
        Wake(rank);
      }
    }
    for (const int rank : woken) Wake(rank);
  }

  void Wake(int rank) {
    model_.members[rank].taking.clear();
    model_.members[rank].collecting.clear();
  }

  void CheckSilences() {
    RC_ASSERT(!model_.AllWaitUntimed() || model_.AnySpared());
    for (int rank = 0; rank < kRanks; ++rank) {
      const Model::Member& member = model_.members[rank];
      if (!member.taking.empty()) {
        RC_ASSERT(!model_.Next(member.taking) && !model_.AllEnd(member.taking));
      }
      if (member.collecting.empty()) continue;
      RC_ASSERT(!model_.AnyTask([&](const auto& task) { return Due(task, rank) && task.outcome; }));
      RC_ASSERT(
          model_.AnyTask([&](const auto& task) { return task.owner == rank && !task.outcome; }));
    }
  }

  Job job_{{.max_task_size = 100}};
  Effects effects_;
  Instant now_;
  Model model_;
  std::map<int, std::set<std::string>> held_;  // as the members see it, so cancelled tasks too
  std::map<std::string, TaskId> ids_;
  std::map<int, v1::Request> asked_;
  uint64_t choices_ = 0;
  int serial_ = 0;
};

TEST(Property, RandomHistoriesFollowTheModel) {
  setenv("RC_PARAMS", "seed=1 max_success=10000 max_size=400", /*overwrite=*/0);
  EXPECT_TRUE(rc::check([](const std::vector<uint32_t>& steps) {
    History history;
    for (const uint32_t step : steps) history.Step(step);
    history.CheckReplay();
  }));
}

}  // namespace
}  // namespace lull
