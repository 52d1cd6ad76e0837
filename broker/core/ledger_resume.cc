// A new launch of a named job: what it finds, and how it meets what earlier ones submitted.
#include <numeric>

#include "core/ledger.h"
#include "wire/payloads.h"

namespace lull {
namespace {

// A program that submits again must get only the results that it has asked for so far, or a shorter
// run would see indexes that it never gave. One that submits nothing gets them all.
bool MayHave(const Account& account, uint64_t index) {
  return !account.Resubmitting() || index < account.submitted;
}

}  // namespace

void Ledger::BeginLaunch(Instant now, const v1::Header& header, const Rows& history) {
  if (header_.id() == 0) header_ = header;
  header_.set_ranks(header.ranks());
  header_.set_node(header.node());
  *header_.mutable_home() = header.home();
  header_.clear_first_death();
  header_.clear_damage();
  header_.clear_retired();
  retired_.BeginLaunch();
  ranks_arrived_ = 0;
  for (auto entry = members_.begin(); entry != members_.end();) {
    if (const Member& member = entry++->second; !member.guest()) Forget(member);
  }
  header_.set_launcher(NextMemberId());
  for (Member* guest : present_) guest->spared.clear();
  for (auto& [id, seat] : seats_) seat.taken = IsGuest(id);
  values_.BeginLaunch();
  for (Queue& queue : queues_) {
    queue.BeginLaunch();
    for (auto& [seat, account] : queue.accounts) {
      if (IsGuest(seat)) continue;
      ForgetEarlierLaunches(account);
      account.known = std::max(account.known, std::exchange(account.submitted, 0));
      account.closed = account.scanned = false;
      account.mailbox = Mailbox();
    }
  }
  for (auto& [id, batch] : batches_) {
    for (Task& task : batch->tasks) task.deaths = 0;
  }
  history.ForEach([&](v1::Record& record) {
    if (record.has_stored_results()) {
      QueueNamed(record.stored_results().queue()).outcomes[v1::OUTCOME_DONE] +=
          record.stored_results().results().ids_size() + record.stored_results().omitted();
    }
    Restore(now, record);
  });
}

void Ledger::ForgetEarlierLaunches(Account& account) {
  for (const ParkedResult& parked : std::exchange(account.parked, {})) bytes_ -= parked.bytes();
  bytes_ -= std::exchange(account.digests, {}).size() * sizeof(uint64_t);
}

// Removes the tasks that an earlier launch has submitted, and returns how many they were.
uint64_t Ledger::SkipKnown(Account& account, v1::Payloads& tasks) {
  if (account.submitted >= account.known) return 0;
  const auto count =
      static_cast<int>(std::min<uint64_t>(account.known - account.submitted, tasks.sizes_size()));
  auto& sizes = *tasks.mutable_sizes();
  tasks.mutable_data()->erase(0, std::accumulate(sizes.begin(), sizes.begin() + count, size_t{0}));
  sizes.erase(sizes.begin(), sizes.begin() + count);
  PassKnown(account, count);
  return count;
}

void Ledger::PassKnown(Account& account, uint64_t count) {
  account.submitted += count;
  account.scanned = false;
  if (account.submitted == account.known) {
    bytes_ -= std::exchange(account.digests, {}).size() * sizeof(uint64_t);
  }
}

void Ledger::MailOrPark(Account& account, const Result& result) {
  const bool in_turn = account.parked.empty() || account.scanned;
  if (in_turn && MayHave(account, result.index)) return Mail(account, result);
  Park(account, result);
}

void Ledger::Park(Account& account, const Result& result) {
  bytes_ += account.parked.emplace_back(result).bytes();
}

void Ledger::Release(Account& account) {
  // In their first order, as far as that goes: a program whose next task depends on the last result
  // then submits the same tasks again.
  auto& parked = account.parked;
  const auto release = [&](const ParkedResult& result) {
    if (!MayHave(account, result.index)) return false;
    bytes_ -= result.bytes();
    Mail(account, result.View());
    return true;
  };
  const size_t before = parked.size();
  while (!parked.empty() && release(parked.front())) parked.pop_front();
  if (parked.size() < before) return;
  std::erase_if(parked, release);
  account.scanned = true;
}

bool Ledger::AnyUnfinishedResubmitted(const Account& account) const {
  return std::ranges::any_of(batches_, [&](const auto& entry) {
    const Batch& batch = *entry.second;
    if (batch.origin.account != &account && batch.origin.root != &account) return false;
    for (uint32_t at = 0; at < batch.size() && batch.IndexOf(at) < account.submitted; ++at) {
      if (batch.tasks[at].phase != Task::kEnded) return true;
    }
    return false;
  });
}

}  // namespace lull
