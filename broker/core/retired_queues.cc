#include "core/retired_queues.h"

#include "core/stored.h"

namespace lull {

bool RetiredQueues::MayRetire(const Queue& queue) {
  const auto is_settled = [](const auto& entry) {
    const Account& account = entry.second;
    return account.unfinished == 0 && account.mailbox.packs().empty() && account.parked.empty() &&
           account.digests.empty() &&
           (account.seat->member == nullptr || !account.NeedsSubmitter());
  };
  const bool serves_calls = queue.called && queue.servers > 0 && !queue.Ended();
  return queue.waiting + queue.running == 0 && !queue.keep_open && !serves_calls &&
         queue.lost_submitter.empty() && (queue.Ended() || queue.lost_server.empty()) &&
         std::ranges::all_of(queue.accounts, is_settled);
}

bool RetiredQueues::Add(const Queue& queue) {
  if (!queue.Ended() && queue.attempts == Queue::kUsualAttempts && queue.accounts.empty()) {
    return false;
  }
  v1::RetiredQueue retired;
  v1::StoredQueue& stored = *retired.mutable_queue() = AsStored(queue);
  stored.set_was_retired(true);
  stored.clear_outcomes();
  stored.clear_retried();
  // A finished queue takes no more tasks in this launch, so its rounds are all alike.
  for (const auto& [seat, account] : queue.accounts) {
    if (!queue.finished || IsGuest(seat)) *retired.add_accounts() = AsStored(account);
  }
  std::ranges::sort(*retired.mutable_accounts(), {}, &v1::StoredAccount::seat);
  queues_.Add(queue.name, retired.SerializeAsString());
  return true;
}

std::optional<v1::RetiredQueue> RetiredQueues::Take(const std::string& name) {
  const std::optional<std::string> bytes = queues_.Take(name);
  if (!bytes) return std::nullopt;
  v1::RetiredQueue retired;
  retired.ParseFromString(*bytes);
  return retired;
}

void RetiredQueues::BeginLaunch() {
  std::exchange(queues_, {}).ForEach([&](NameMap::Run run) {
    v1::RetiredQueue before;
    before.ParseFromString(run.value);
    v1::RetiredQueue after;
    for (const v1::StoredAccount& account : before.accounts()) {
      if (IsGuest(account.seat())) *after.add_accounts() = account;
    }
    run.value = after.SerializeAsString();
    if (!run.value.empty()) queues_.Add(std::move(run));
  });
}

void RetiredQueues::Store(Rows& rows) const {
  v1::Record record;
  v1::StoredRetired& stored = *record.mutable_stored_retired();
  queues_.ForEach([&](const NameMap::Run& run) {
    stored.set_pattern(run.pattern);
    stored.set_first(run.first);
    stored.set_last(run.last);
    stored.set_queue(run.value);
    rows.Append(record);
  });
}

void RetiredQueues::Restore(const v1::StoredRetired& stored) {
  queues_.Add({stored.pattern(), stored.first(), stored.last(), stored.queue()});
}

}  // namespace lull
