// One job as a state machine: an event and the time go in; records to store and replies to send
// come out. It has no clock, thread, file or socket, and is not thread-safe.
#pragma once

#include <absl/container/btree_set.h>

#include <deque>
#include <map>
#include <optional>
#include <string>

#include "core/effects.h"
#include "core/ledger.h"
#include "core/settings.h"
#include "wire/fault.h"

namespace lull {

// How close the job's user is to the broker's limits.
struct Pressure {
  bool high = false;  // submitters are slowed while workers drain the queues
  // Why no task, or not even a result, may be added. Empty if it may.
  std::string refuse_tasks;
  std::string refuse_results;
};

class Job {
 public:
  // A job is built by Launch, or by Replay of its stored records, then Reopen.
  explicit Job(const JobSettings& settings) : settings_(settings) {}

  void Replay(Instant now, v1::Record& record);
  // Hands out nothing until the members have returned, or until `back_by`.
  void Reopen(Instant back_by);

  // Begins a launch, when no rank is present. `history` is all that earlier ones archived. Nothing
  // records this, so Snapshot must be stored next. Returns what to tell the user, if anything.
  std::string Launch(Instant now, const v1::Header& header, const Rows& history, Effects& effects);

  // Notes that the journal has lost what was confirmed. The note stays until the next launch.
  void NoteDamage(Instant now, const std::string& damage, Effects& effects);
  // True if `join` is for a launch that another has followed.
  bool IsOutdated(const v1::Join& join) const;

  // Adds a member, or recognises one that returns, and says how to greet it. Throws a Fault, and
  // changes nothing, if `join` names a seat that is taken or does not exist.
  v1::Welcome Admit(Instant now, const v1::Join& join, v1::Arrival arrival, Effects& effects);
  // True if `join` is that of a member that is present already.
  bool Knows(const v1::Join& join) const;

  // Carries out a request, whose payloads may be moved out. One from a member that is gone is
  // ignored.
  void Apply(Instant now, MemberId from, v1::Request& request, Effects& effects);

  // The member has died.
  void Lose(Instant now, MemberId member, Effects& effects);
  // Its connection is lost, with whatever was on the way. It keeps its tasks until it returns.
  void Interrupt(Instant now, MemberId member, Effects& effects);
  // It has stayed away too long, and counts as dead. A mere worker may still come back.
  void GiveUp(Instant now, MemberId member, Effects& effects);
  bool IsAway(MemberId member) const;

  // Times out the waits that are due. Call it no later than `deadline()`.
  void Expire(Instant now, Effects& effects);
  std::optional<Instant> deadline() const;

  // True if the member could do what `watch` names without waiting.
  bool IsReady(const v1::Join::Watch& watch);

  // Records that stand for all so far.
  Rows Snapshot() const { return ledger_.Snapshot(); }
  // Must be stored together with the records so far.
  Archive::Additions TakeArchive() { return ledger_.TakeArchive(); }

  // The records are stored up to when the ledger had mailed so many results.
  void NoteStored(uint64_t mailed) { stored_results_ = mailed; }

  // Throws std::logic_error, naming the first invariant that does not hold. It takes time in
  // proportion to the job's size, and is for tests.
  void CheckInvariants() const;

  const std::string& name() const { return ledger_.header().name(); }
  const JobSettings& settings() const { return settings_; }
  const Ledger& ledger() const { return ledger_; }
  Pressure& pressure() { return pressure_; }

 private:
  // The event that is being handled.
  struct Turn {
    Instant now;
    Effects& effects;
  };

  // What a member has sent since its connection was lost.
  struct Return {
    bool may_have_lost_tasks = false;  // it has not been back since a restart
    bool complete = false;
    uint64_t bytes = 0;
    std::deque<v1::Update> updates;
    v1::Request request;
  };

  // A rank has left its results behind, and had collected from a queue that was unused.
  struct Slip {
    std::string queue;
    std::string loss;
  };

  // job.cc
  SeatId SeatFor(const v1::Join& join, MemberId id);
  Member* FindPresent(MemberId id);
  bool Accept(Turn turn, Member& member, v1::Update& update);
  void CheckRoom(const Member& member, const v1::Update& update);
  void Ask(Turn turn, Member& member, v1::Request& request);
  void Leave(Turn turn, Member& member);
  v1::Reply JudgeSlip();
  void Expel(Turn turn, Member& member, const Fault& refusal);
  void Acknowledge(Turn turn, const Member& member, const Account& account, uint64_t received);
  void Forfeit(Turn turn, Member& member);
  void RetireQueues(Turn turn);
  void Remove(Turn turn, Member& member, bool died, bool may_return = false);
  void Commit(Turn turn, v1::Record& record);

  // job_recovery.cc
  void Readmit(Turn turn, const Member& member, const v1::Join& join);
  void ResumeCall(Turn turn, Member& caller, v1::Request& request);
  void Defer(Member& member, v1::Request& request);
  void Recover(Turn turn);
  void AwaitLostTasks(std::map<MemberId, Return>& back);
  bool CatchUp(Turn turn, MemberId id, Return& state, const std::map<MemberId, Return>& all,
               bool force);
  static bool KeepOnlyAnswers(v1::Update& update);

  // job_waits.cc
  void Begin(Turn turn, Member& member, v1::Request& request);
  void BeginTake(Turn turn, Member& member, const v1::Take& take);
  void BeginCollect(Turn turn, Member& member, const v1::Collect& collect);
  void BeginCall(Turn turn, Member& member, v1::Call& call);
  Queue& QueueToWaitFor(const std::string& name);
  bool TryTake(Turn turn, Member& member);
  void TryCollect(Turn turn, Member& member);
  void TimeOut(Turn turn, Member& member);
  void EndWait(Turn turn, Member& member);
  v1::Reply& Answer(Turn turn, Member& member, v1::Code code, bool after_store);
  void Settle(Turn turn);
  void SpreadNews(Turn turn);
  void FinishQueues(Turn turn);
  void BreakStall(Turn turn);

  // job_pacing.cc
  void BeginPace(Member& member);
  void ReviewPace(Turn turn);

  JobSettings settings_;
  Ledger ledger_;
  Pressure pressure_;
  absl::btree_set<std::pair<Instant, MemberId>> deadlines_;
  uint64_t stored_results_ = 0;
  bool answer_needs_store_ = false;  // a call was finished with children or changes
  size_t queues_in_use_ = 0;         // after the last retirement

  std::optional<Slip> suspected_slip_;
  std::map<MemberId, Instant> stoppers_;  // those with spared tasks, and when these are forfeited

  std::map<MemberId, Return> returning_;
  std::optional<Instant> recovery_deadline_;  // set until the job runs again

  std::vector<MemberId> paced_;
  std::optional<Instant> pace_deadline_;
  uint64_t ended_when_stuck_ = 0;
};

}  // namespace lull
