#include "accounts.h"

#include "wire/rules.h"

namespace lull {
namespace {

constexpr size_t kNewBetweenRetirements = 2 * kMaxQueuesInTake;

}  // namespace

QueueAccount& Accounts::Find(std::string_view queue) {
  if (const auto found = accounts_.find(queue); found != accounts_.end()) return found->second;
  CheckName("queue", queue);
  if (accounts_.size() >= retire_at_) Retire();
  auto& [name, account] = *accounts_.try_emplace(std::string(queue)).first;
  account.queue = name;
  account.first_id = FirstIdOf(seat_, queue);
  if (const std::optional<std::string> counts = retired_.Take(queue)) {
    counts->copy(reinterpret_cast<char*>(&account.counts), sizeof account.counts);
  }
  return account;
}

void Accounts::Retire() {
  recent_ = nullptr;
  std::erase_if(accounts_, [&](const auto& entry) {
    const QueueAccount& account = entry.second;
    if (account.result_bytes != nullptr) return false;
    const std::string counts(reinterpret_cast<const char*>(&account.counts), sizeof account.counts);
    if (counts.find_first_not_of('\0') != std::string::npos) retired_.Add(entry.first, counts);
    return true;
  });
  retire_at_ = 2 * accounts_.size() + kNewBetweenRetirements;
}

}  // namespace lull
