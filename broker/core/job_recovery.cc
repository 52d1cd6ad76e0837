// Carrying on after the daemon has restarted, or a member has lost its way to it.
//
// The journal lacks the last moments, and never knew who holds what. Each member returns with its
// unconfirmed updates, its tasks and its open request. Nothing is handed out until all are back, so
// no task runs twice; but only for a while, since a stopped process could hold everybody up.
#include "core/checks.h"
#include "core/job.h"
#include "wire/rules.h"

namespace lull {

void Job::Replay(Instant now, v1::Record& record) { ledger_.Apply(now, record); }

void Job::Reopen(Instant back_by) {
  if (!name().empty()) ledger_.StartArchiving();
  ledger_.EndReplay();
  for (const Member* member : ledger_.present()) {
    returning_[member->id].may_have_lost_tasks = true;
    if (!member->spared.empty()) stoppers_[member->id] = back_by + kTimeToFinishSpared;
  }
  if (!returning_.empty()) recovery_deadline_ = back_by;
}

void Job::Interrupt(Instant now, MemberId member, Effects& effects) {
  Member* present = FindPresent(member);
  if (present == nullptr) return;
  // A call goes on, so that it is not served twice.
  if (present->wait.kind != Wait::kCall) EndWait({now, effects}, *present);
  present->since = now;
  returning_[member] = {.may_have_lost_tasks = returning_[member].may_have_lost_tasks};
}

bool Job::IsAway(MemberId member) const {
  const auto found = returning_.find(member);
  return found != returning_.end() && !found->second.complete;
}

void Job::Readmit(Turn turn, const Member& member, const v1::Join& join) {
  if (member.presence != Member::kPresent) {
    v1::Record record;
    record.set_member(member.id);
    *record.mutable_arrival() = member.arrival;
    Commit(turn, record);
  }
  Interrupt(turn.now, member.id, turn.effects);
  // One that never got its first welcome has nothing to send again.
  returning_[member.id].complete = !join.returning();
}

void Job::Defer(Member& member, v1::Request& request) {
  // One that is not restored, but joins during the recovery, has nothing to send again.
  Return& state = returning_.try_emplace(member.id, Return{.complete = true}).first->second;
  state.bytes += request.ByteSizeLong();
  if (state.bytes > 4 * MaxMessageSize(settings_.max_task_size) || state.request.wait_case() != 0) {
    throw Fault(v1::CODE_INVALID, "too much was sent during a recovery");
  }
  for (v1::Update& update : *request.mutable_updates()) state.updates.push_back(std::move(update));
  request.clear_updates();
  state.complete |= request.has_returned();
  state.request.MergeFrom(request);
}

void Job::Recover(Turn turn) {
  const auto complete = [](const auto& entry) { return entry.second.complete; };
  if (recovery_deadline_ && *recovery_deadline_ > turn.now &&
      !std::ranges::all_of(returning_, complete)) {
    return;
  }
  recovery_deadline_.reset();
  std::map<MemberId, Return> back;
  for (auto entry = returning_.begin(); entry != returning_.end();) {
    const auto candidate = entry++;
    if (!complete(*candidate)) continue;
    Member& member = *FindPresent(candidate->first);
    if (member.wait.call != candidate->second.request.call().id()) EndWait(turn, member);
    back.insert(returning_.extract(candidate));
  }

  // One member's finish may concern a task from another's updates. So each goes as far as it can,
  // and a task that then is still unknown is one that has ended.
  for (bool force = false, blocked = true; blocked;) {
    bool moved = false;
    blocked = false;
    for (auto& [id, state] : back) {
      moved |= CatchUp(turn, id, state, back, force && !moved);
      blocked |= !state.updates.empty();
    }
    force = !moved;
    if (force || !blocked) AwaitLostTasks(back);
  }
  for (auto& [id, state] : back) {
    Member* member = FindPresent(id);
    if (member == nullptr) continue;
    member->unconfirmed.clear();
    ledger_.KeepOnly(*member, state.request.returned().held());
    for (const TaskId task : state.request.returned().held()) ledger_.Claim(*member, task);
  }
  for (auto& [id, state] : back) {
    if (Member* member = FindPresent(id)) Ask(turn, *member, state.request);
  }
}

// An unknown task may also be one that the restart lost, and that a latecomer will submit again.
// Its worker waits for that, since its answer would be dropped, and for good if it stops the queue.
void Job::AwaitLostTasks(std::map<MemberId, Return>& back) {
  const auto is_late = [](const auto& entry) {
    return entry.second.may_have_lost_tasks && !entry.second.complete;
  };
  if (std::ranges::none_of(returning_, is_late)) return;
  const auto is_lost = [&](TaskId id) { return id != 0 && !IsCall(id) && !ledger_.FindTask(id); };
  const auto names_lost = [&](const v1::Update& update) {
    return std::ranges::any_of(update.finish().ids(), is_lost) ||
           std::ranges::any_of(update.spared(), is_lost);
  };
  for (auto entry = back.begin(); entry != back.end();) {
    const auto worker = entry++;
    const Return& state = worker->second;
    if (FindPresent(worker->first) != nullptr &&
        (std::ranges::any_of(state.updates, names_lost) ||
         std::ranges::any_of(state.request.returned().held(), is_lost))) {
      returning_.insert(back.extract(worker));
    }
  }
}

bool Job::CatchUp(Turn turn, MemberId id, Return& state, const std::map<MemberId, Return>& all,
                  bool force) {
  const auto to_come = [&](TaskId task) {
    return !ledger_.FindTask(task) &&
           (!IsCall(task) || std::ranges::any_of(all, [&](const auto& other) {
             return other.second.request.call().id() == task;
           }));
  };
  bool moved = false;
  for (; !state.updates.empty(); state.updates.pop_front(), moved = true) {
    Member* member = FindPresent(id);
    if (member == nullptr) continue;
    v1::Update& update = state.updates.front();
    const bool stored = update.sequence() != 0 && update.sequence() <= member->sequence;
    if (stored && !KeepOnlyAnswers(update)) continue;
    const auto& tasks = update.has_stop() ? update.spared() : update.finish().ids();
    if (!std::exchange(force, false) && std::ranges::any_of(tasks, to_come)) return moved;
    for (const TaskId task : tasks) ledger_.Claim(*member, task);
    Accept(turn, *member, update);
  }
  if (Member* caller = FindPresent(id); caller != nullptr && state.request.has_call()) {
    ResumeCall(turn, *caller, state.request);
    state.request.clear_call();
    moved = true;
  }
  return moved;
}

void Job::ResumeCall(Turn turn, Member& caller, v1::Request& request) {
  if (caller.wait.kind == Wait::kCall) return;
  if (std::ranges::count(caller.last_answer.ids(), request.call().id()) != 0) {
    *Answer(turn, caller, v1::CODE_OK, true).mutable_results() = caller.last_answer;
  } else if (request.has_seconds() && request.seconds() == 0) {
    TimeOut(turn, caller);  // it may have been served, and withdrawn, meanwhile
  } else {
    Begin(turn, caller, request);
  }
}

// An update that is stored must not be applied again. But the answers to calls in it are never
// stored, and their callers may still lack them.
bool Job::KeepOnlyAnswers(v1::Update& update) {
  if (std::ranges::none_of(update.finish().ids(), IsCall)) return false;
  v1::Finish& finish = *update.mutable_finish();
  finish.clear_children();
  finish.clear_changes();
  for (TaskId& id : *finish.mutable_ids()) {
    if (!IsCall(id)) id = 0;
  }
  return true;
}

}  // namespace lull
