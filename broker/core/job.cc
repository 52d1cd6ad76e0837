#include "core/job.h"

#include <google/protobuf/io/coded_stream.h>

#include "core/checks.h"
#include "core/ending.h"
#include "wire/rules.h"
#include "wire/text.h"

namespace lull {
namespace {

// Appends `record` as one more element of a v1::Records.
void Encode(const v1::Record& record, std::string& records) {
  using google::protobuf::io::CodedOutputStream;
  constexpr uint8_t kFieldOneWithLength = 0x0a;
  const size_t size = record.ByteSizeLong();
  const size_t start = records.size();
  records.resize(start + 1 + CodedOutputStream::VarintSize64(size) + size);
  auto* out = reinterpret_cast<uint8_t*>(&records[start]);
  *out = kFieldOneWithLength;
  record.SerializeWithCachedSizesToArray(CodedOutputStream::WriteVarint64ToArray(size, out + 1));
}

}  // namespace

v1::Welcome Job::Admit(Instant now, const v1::Join& join, uint32_t pid, Effects& effects) {
  v1::Record record;
  record.set_member(ledger_.last_member() + 1);
  v1::Arrival& arrival = *record.mutable_arrival();
  arrival.set_seat(SeatFor(join));
  arrival.set_host(Printable(std::string_view(join.host()).substr(0, kMaxNameSize)));
  arrival.set_pid(pid);
  Commit({now, effects}, record);

  v1::Welcome welcome;
  welcome.mutable_ticket()->set_job(settings_.id);
  welcome.mutable_ticket()->set_member(record.member());
  welcome.set_seat(arrival.seat());
  welcome.set_first_id(OwnRangeOf(record.member()));
  welcome.set_max_task_size(settings_.max_task_size);
  return welcome;
}

SeatId Job::SeatFor(const v1::Join& join) {
  const SeatId guest_seat = kGuestSeat | (ledger_.last_member() + 1);
  if (join.has_guest()) return guest_seat;
  SeatId seat = join.rank().rank();
  if (join.has_clone()) {
    const Member* original = FindPresent(join.clone().of().member());
    const uint32_t number = join.clone().number();
    if (original == nullptr || number == 0 || number > kMaxClones) {
      throw Fault(v1::CODE_INVALID, "a clone needs a present member and a number from 1");
    }
    if (original->guest()) return guest_seat;
    seat = CloneSeat(original->seat_id, number);
  } else if (seat >= settings_.ranks) {
    throw Fault(v1::CODE_INVALID, "there is no rank {} in a launch of {}", seat, settings_.ranks);
  }
  if (ledger_.FindSeat(seat) != nullptr) {
    throw Fault(v1::CODE_BUSY, "rank {} has joined this launch already", RankOf(seat));
  }
  return seat;
}

Member* Job::FindPresent(MemberId id) {
  Member* member = ledger_.FindMember(id);
  return member != nullptr && member->presence == Member::kPresent ? member : nullptr;
}

void Job::Apply(Instant now, MemberId from, v1::Request& request, Effects& effects) {
  const Turn turn{now, effects};
  Member* member = FindPresent(from);
  if (member == nullptr) return;
  std::optional<v1::Reply> farewell;
  try {
    if (member->wait.kind != Wait::kNone) {
      throw Fault(v1::CODE_INVALID, "a request came while the last one was still unanswered");
    }
    for (v1::Update& update : *request.mutable_updates()) Accept(turn, *member, update);
    if (request.has_leave()) farewell.emplace();
  } catch (const Fault& refusal) {
    farewell = refusal.AsReply();
  }
  if (farewell) {
    // Later updates were sent in the belief that this one held, so a refusal counts as a death.
    Remove(turn, *member, farewell->code() != v1::CODE_OK);
    farewell->set_last(true);
    if (settings_.name.empty() && ledger_.present().empty()) {
      farewell->set_notice(DescribeUntaken(ledger_));
    }
    effects.send.push_back({from, true, std::move(*farewell)});
  } else {
    Begin(turn, *member, request);
  }
  Settle(turn);
  if (!farewell && member->wait.deadline == now) {
    TimeOut(turn, *member);
    Settle(turn);
  }
}

void Job::Accept(Turn turn, Member& member, v1::Update& update) {
  CheckUpdate(ledger_, member, update, settings_.max_task_size);
  v1::Record record;
  record.set_member(member.id);
  record.mutable_update()->Swap(&update);
  const v1::Finish& finish = record.update().finish();
  const bool has_offspring = !finish.children().empty() || !finish.changes().empty();
  if (has_offspring && IsCall(finish.ids(0))) {
    record.set_caller(
        ledger_.FindMember(ledger_.FindTask(finish.ids(0)).batch->origin.caller)->seat_id);
  }
  if (!has_offspring && !finish.ids().empty() && std::ranges::all_of(finish.ids(), IsCall)) {
    ledger_.Apply(turn.now, record);
  } else {
    Commit(turn, record);
  }
}

void Job::Lose(Instant now, MemberId member, Effects& effects) {
  if (Member* present = FindPresent(member)) {
    Remove({now, effects}, *present, true);
    Settle({now, effects});
  }
}

void Job::Remove(Turn turn, Member& member, bool died) {
  SpreadNews(turn);  // which may point to this member
  EndWait(turn, member);
  v1::Record record;
  record.set_member(member.id);
  record.mutable_departure()->set_died(died);
  for (const TaskId id : ledger_.HeldBy(member)) record.mutable_departure()->add_held(id);
  Commit(turn, record);
}

void Job::Expire(Instant now, Effects& effects) {
  while (!deadlines_.empty() && deadlines_.begin()->first <= now) {
    TimeOut({now, effects}, *ledger_.FindMember(deadlines_.begin()->second));
  }
  Settle({now, effects});
}

std::optional<Instant> Job::deadline() const {
  return deadlines_.empty() ? std::nullopt : std::optional(deadlines_.begin()->first);
}

void Job::Commit(Turn turn, v1::Record& record) {
  Encode(record, turn.effects.store);
  ledger_.Apply(turn.now, record);
}

}  // namespace lull
