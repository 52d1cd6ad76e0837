// One job as a state machine: an event and the time go in; records to store and replies to send
// come out. It has no clock, thread, file or socket, and is not thread-safe.
#pragma once

#include <absl/container/btree_set.h>

#include <optional>
#include <string>

#include "core/effects.h"
#include "core/ledger.h"
#include "wire/fault.h"

namespace lull {

class Job {
 public:
  struct Settings {
    uint64_t id = 0;
    std::string name;
    uint32_t ranks = 1;
    uint64_t max_task_size = 0;
  };

  explicit Job(Settings settings) : settings_(std::move(settings)) {}

  // Adds a member and says how to greet it. Throws a Fault, and changes nothing, if `join` names a
  // seat that is taken or does not exist.
  v1::Welcome Admit(Instant now, const v1::Join& join, uint32_t pid, Effects& effects);

  // Carries out a request, whose payloads may be moved out. One from a member that is gone is
  // ignored.
  void Apply(Instant now, MemberId from, v1::Request& request, Effects& effects);

  // The member has died.
  void Lose(Instant now, MemberId member, Effects& effects);

  // Times out the waits that are due. Call it no later than `deadline()`.
  void Expire(Instant now, Effects& effects);
  std::optional<Instant> deadline() const;

  // True if the member could do what `watch` names without waiting.
  bool IsReady(const v1::Join::Watch& watch);

  const Settings& settings() const { return settings_; }
  const Ledger& ledger() const { return ledger_; }

 private:
  // The event that is being handled.
  struct Turn {
    Instant now;
    Effects& effects;
  };

  // job.cc
  SeatId SeatFor(const v1::Join& join);
  Member* FindPresent(MemberId id);
  void Accept(Turn turn, Member& member, v1::Update& update);
  void Remove(Turn turn, Member& member, bool died);
  void Commit(Turn turn, v1::Record& record);

  // job_waits.cc
  void Begin(Turn turn, Member& member, v1::Request& request);
  void BeginTake(Turn turn, Member& member, const v1::Take& take);
  void BeginCollect(Turn turn, Member& member, const v1::Collect& collect);
  void BeginCall(Turn turn, Member& member, v1::Call& call);
  bool TryTake(Turn turn, Member& member);
  void TryCollect(Turn turn, Member& member);
  void TimeOut(Turn turn, Member& member);
  void EndWait(Turn turn, Member& member);
  v1::Reply& Answer(Turn turn, Member& member, v1::Code code, bool after_store);
  void Settle(Turn turn);
  void SpreadNews(Turn turn);
  void FinishQueues(Turn turn);
  void BreakStall(Turn turn);

  Settings settings_;
  Ledger ledger_;
  absl::btree_set<std::pair<Instant, MemberId>> deadlines_;
};

}  // namespace lull
