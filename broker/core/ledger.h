// The facts of one job: its members, queues, tasks, results and values.
//
// What must outlive the daemon changes only through Apply, so that the stored records rebuild it.
// Who holds a task, and calls, are not stored. The ledger decides nothing: Job checks requests
// before they become records, and wakes whom a change concerns.
#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include <list>
#include <map>
#include <memory>
#include <optional>

#include "core/archive.h"
#include "core/member.h"
#include "core/retired_queues.h"
#include "core/timeline.h"
#include "core/values.h"
#include "lull/v1/journal.pb.h"

namespace lull {

class Ledger {
 public:
  static constexpr uint64_t kBytesToServe = 2 * sizeof(void*);  // an entry of Member::serves

  // What has changed that somebody may be waiting for. The reader empties it.
  struct News {
    std::vector<Queue*> queues;       // have tasks or have ended, and have takers
    std::vector<Member*> collectors;  // one of their tasks has ended
    std::vector<std::pair<Member*, v1::Results>> answered_calls;
  };

  // `record` must have passed its checks. Its payloads may be moved out.
  void Apply(Instant now, v1::Record& record);

  // Adds a call, moving its bytes out.
  void AddCall(Queue& queue, const Member& caller, TaskId id, std::string& data);
  // Ends a task without its worker's answer. From outside, only for calls.
  void Withdraw(Instant now, TaskRef task, v1::Outcome outcome, std::string_view why);
  // Gives `member` the next tasks of a queue in which some wait.
  void HandOut(Instant now, Queue& queue, Member& member, uint32_t most, v1::Tasks& tasks);

  // Makes `member` the holder of a task that it held before a restart. If the task has ended or
  // gone to another since, its answer will be dropped.
  void Claim(Member& member, TaskId id);

  // Undoes the hand-out of the tasks that `member` holds but has never received.
  void KeepOnly(Member& member, const google::protobuf::RepeatedField<TaskId>& received);

  // The same for those that it has not confirmed.
  void TakeBackUnconfirmed(Member& member);

  // `member` has asked the queue for tasks.
  void Serve(Member& member, Queue& queue);
  // Sets Member::last_answer.
  void KeepAnswer(Member& caller, v1::Results answer);

  // What was replayed is no news, and did not happen just now.
  void EndReplay();

  // See Job for these.
  void BeginLaunch(Instant now, const v1::Header& header, const Rows& history);
  Rows Snapshot() const;
  void StartArchiving() { archiving_ = true; }
  Archive::Additions TakeArchive();

  // Both bring a retired queue back.
  Queue& QueueNamed(const std::string& name);  // made on first use
  Queue* FindQueue(const std::string& name);
  MemberId NextMemberId() const;
  Member* FindMember(MemberId id);
  const Member* FindByNonce(uint64_t nonce) const;
  bool AnyResultFor(SeatId seat) const;  // past or to come
  const Seat* FindSeat(SeatId id) const;
  TaskRef FindTask(TaskId id) const;  // an unfinished one
  bool AnyIdTaken(TaskId first, uint64_t count) const;
  std::vector<TaskId> HeldBy(const Member& member) const;
  bool AnyUnfinishedResubmitted(const Account& account) const;
  const Values& values() const { return values_; }

  // Oldest first, and without the retired ones.
  const std::list<Queue>& queues() const { return queues_; }
  const RetiredQueues& retired() const { return retired_; }
  const auto& batches() const { return batches_; }
  // Those that are present, the ranks that are gone, and whoever may return.
  const std::map<MemberId, Member>& members() const { return members_; }
  const std::vector<Member*>& present() const { return present_; }
  const v1::Header& header() const { return header_; }
  bool AllRanksArrived() const {
    return ranks_arrived_ >= header_.ranks() || (ranks_arrived_ > 0 && owners_present_ == 0);
  }
  uint32_t owners_present() const { return owners_present_; }
  uint64_t mailed() const { return mailed_; }
  uint64_t ended() const { return ended_; }
  uint32_t ranks_present() const { return ranks_present_; }
  const std::string& first_death() const { return header_.first_death(); }
  uint64_t bytes() const { return bytes_ + values_.bytes() + retired_.bytes(); }
  News& news() { return news_; }

 private:
  // ledger_members.cc
  Member& Arrive(Instant now, MemberId id, const v1::Arrival& arrival);
  void Depart(Instant now, Member& member, const v1::Departure& departure);
  void GiveBack(Instant now, TaskRef task, const Member& from);
  void StopServing(Instant now, Member& member);
  void CloseAccounts(const Member& member);
  void Forget(const Member& member);
  void ForgetSeats();

  // ledger_tasks.cc
  void Add(Queue& queue, TaskId first_id, const Origin& origin, double priority,
           v1::Payloads& payloads);
  Batch& BatchFor(Queue& queue, TaskId first_id, const Origin& origin, double priority,
                  size_t bytes);
  void Finish(Instant now, Member& member, v1::Finish& finish, std::optional<SeatId> caller);
  void Adopt(Instant now, v1::Finish& finish, Seat& seat, Origin origin);
  void Stop(Instant now, Member& member, const v1::Update& update);
  void Spare(TaskRef task, Member& member);
  void Forfeit(Instant now, Member& member, const v1::Forfeit& forfeit);
  void CancelWaiting(Instant now, Queue& queue);
  void TakeBack(TaskId id);
  void End(Instant now, TaskRef task, v1::Outcome outcome, std::string_view data);
  bool Revive(TaskId id);
  TaskRef Locate(TaskId id) const;
  void Leave(TaskRef task);
  void MarkWaiting(Batch& batch, uint32_t at, uint32_t count);
  void PutBack(TaskRef task);
  void Run(TaskRef task, Member& member);
  void Deliver(const Batch& batch, const Result& result);
  void Mail(Account& account, const Result& result);
  template <class Wanted>
  std::vector<TaskId> TasksWhere(Wanted wanted) const;

  // ledger_snapshot.cc
  void Restore(Instant now, v1::Record& record);
  void RestoreMember(Instant now, MemberId id, const v1::StoredMember& stored);
  void RestoreResults(Account& account, const v1::StoredResults& stored);
  void RestoreTasks(v1::StoredTasks& stored);

  // ledger_resume.cc
  void ForgetEarlierLaunches(Account& account);
  void PassKnown(Account& account, uint64_t count);
  uint64_t SkipKnown(Account& account, v1::Payloads& tasks);
  void MailOrPark(Account& account, const Result& result);
  void Park(Account& account, const Result& result);
  void Release(Account& account);

  // ledger.cc
  void Submit(Instant now, const Member& member, v1::Submit& submit);
  void ApplyKind(Instant now, v1::Record& record);
  void ApplyUpdate(Instant now, Member& member, v1::Record& record);
  void Acknowledge(Account& account, uint64_t received);
  Account& AccountOf(Seat& seat, Queue& queue);
  Seat& SeatOf(SeatId id);
  void Announce(Queue& queue);
  Queue& AddQueue(const std::string& name);
  void Retire(const v1::Retirement& retirement);

  std::list<Queue> queues_;
  RetiredQueues retired_;
  absl::flat_hash_map<std::string, Queue*> queues_by_name_;
  absl::btree_map<TaskId, std::unique_ptr<Batch>> batches_;  // by first id
  mutable Batch* recent_batch_ = nullptr;                    // saves most look-ups
  Batch* newest_batch_ = nullptr;                            // the only one that may grow
  uint64_t arrivals_ = 0;
  uint64_t ended_ = 0;
  uint64_t mailed_ = 0;
  Values values_;
  Archive archive_;
  Timeline timeline_;
  bool archiving_ = false;

  std::map<MemberId, Member> members_;
  std::vector<Member*> present_;
  absl::flat_hash_map<uint64_t, MemberId> by_nonce_;
  absl::node_hash_map<SeatId, Seat> seats_;
  std::vector<SeatId> vacated_;  // whose member is gone, and whose last task may have ended
  v1::Header header_;
  uint32_t ranks_arrived_ = 0;
  uint32_t ranks_present_ = 0;
  uint32_t owners_present_ = 0;  // ranks and their clones

  uint64_t bytes_ = 0;
  News news_;
};

template <class Wanted>
std::vector<TaskId> Ledger::TasksWhere(Wanted wanted) const {
  std::vector<TaskId> ids;
  for (const auto& [first_id, batch] : batches_) {
    for (uint32_t at = 0; at < batch->size(); ++at) {
      const TaskRef task{batch.get(), at};
      if (task->phase != Task::kEnded && wanted(task)) ids.push_back(task.id());
    }
  }
  return ids;
}

}  // namespace lull
