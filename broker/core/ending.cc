#include "core/ending.h"

#include <fmt/ranges.h>

#include "wire/text.h"

namespace lull {
namespace {

constexpr size_t kNamesShown = 4;
constexpr size_t kWaitsShown = 8;

bool CouldAddTo(const Member& member, const Queue& queue) {
  // A held task may have children in any queue, except one that its holder is draining.
  if (member.wait.UntimedTake()) return member.held > 0 && !member.wait.Lists(queue);
  if (member.held > 0) return true;
  const Account* account = queue.FindAccount(member.seat_id);
  if (account == nullptr) return !member.guest();
  return !account->closed && (!member.guest() || account->submitted > 0);
}

bool HasOutput(const v1::Results& results) {
  for (int at = 0; at < results.ids_size(); ++at) {
    if (results.outcomes(at) == v1::OUTCOME_DONE && results.payloads().sizes(at) > 0) return true;
  }
  return false;
}

std::string DescribeWait(const Member& member) {
  const Queue& first = *member.wait.queues.front();
  std::string text = member.wait.kind == Wait::kTake      ? "a task from"
                     : member.wait.kind == Wait::kCollect ? "a result from"
                                                          : "the answer to a call on";
  text += fmt::format(" \"{}\"", first.name);
  if (member.wait.queues.size() > 1) {
    text += " or " + Counted(member.wait.queues.size() - 1, "other queue");
  }
  if (first.keep_open) text += " (kept open)";
  if (first.waiting > 0) text += fmt::format(" ({} untaken)", Counted(first.waiting, "task"));
  if (member.held > 0) text += " while holding " + Counted(member.held, "unfinished task");
  return text;
}

}  // namespace

bool KeepsAllOpen(const Member& member) {
  return !member.wait.UntimedTake() && (member.held > 0 || (!member.guest() && member.closes == 0));
}

bool MayFinish(const Ledger& ledger, const Queue& queue) {
  return queue.waiting == 0 && queue.running == 0 && !queue.keep_open &&
         std::ranges::none_of(ledger.present(),
                              [&](const Member* member) { return CouldAddTo(*member, queue); });
}

std::optional<std::string> LossIn(const Ledger& ledger, const Queue& queue) {
  if (queue.stopped) return std::nullopt;
  if (!queue.lost_submitter.empty()) {
    return fmt::format("{} submitted to queue \"{}\" and died, so its work is incomplete",
                       queue.lost_submitter, queue.name);
  }
  if (queue.outcomes == decltype(queue.outcomes){} && !queue.was_retired &&
      !ledger.first_death().empty()) {
    return fmt::format("{} died, and nothing was ever submitted to queue \"{}\"",
                       ledger.first_death(), queue.name);
  }
  return std::nullopt;
}

Outlook ResultsOutlook(const Ledger& ledger, const Member& member, const Queue& queue) {
  const Account* account = queue.FindAccount(member.seat_id);
  if (account != nullptr && account->unfinished > 0 &&
      (!account->Resubmitting() || ledger.AnyUnfinishedResubmitted(*account))) {
    return Outlook::kCertain;
  }
  if (queue.finished || (account != nullptr && account->submitted > 0)) return Outlook::kNone;
  return ledger.FindSeat(member.seat_id)->unfinished > 0 ? Outlook::kPossible : Outlook::kNone;
}

std::string DescribeUntaken(const Ledger& ledger) {
  std::vector<std::string> clauses;
  for (const Queue& queue : ledger.queues()) {
    if (queue.waiting == 0 || clauses.size() == kWaitsShown) continue;
    clauses.push_back(fmt::format("{} in \"{}\"", Counted(queue.waiting, "task"), queue.name));
  }
  return clauses.empty()
             ? ""
             : fmt::format("the job has ended, but {} never ran", fmt::join(clauses, " and "));
}

bool IsUnused(const Queue& queue) {
  return !queue.Ended() && !queue.keep_open && !queue.called && !queue.served &&
         queue.accounts.empty() && queue.outcomes == decltype(queue.outcomes){};
}

std::string DescribeUncollected(const Ledger& ledger, const Member& member) {
  if (ledger.FindSeat(member.seat_id)->accounts == 0) return "";
  std::vector<std::string> clauses;
  for (const Queue& queue : ledger.queues()) {
    const Account* account = queue.FindAccount(member.seat_id);
    if (account == nullptr || queue.stopped || clauses.size() == kWaitsShown) continue;
    const Mailbox& mailbox = account->mailbox;
    if (mailbox.sent() == 0 && std::ranges::any_of(mailbox.packs(), HasOutput)) {
      clauses.push_back(
          fmt::format("{} in \"{}\"", Counted(mailbox.added(), "result"), queue.name));
    }
  }
  return fmt::format("{}", fmt::join(clauses, " and "));
}

std::string DescribeStall(const Ledger& ledger) {
  std::map<std::string, std::vector<std::string>> names_by_wait;
  for (const auto& [id, member] : ledger.members()) {
    if (member.presence == Member::kPresent) {
      names_by_wait[DescribeWait(member)].push_back(member.Name());
    }
  }
  std::vector<std::string> clauses;
  for (auto& [wait, names] : names_by_wait) {
    if (clauses.size() == kWaitsShown) {
      clauses.push_back(Counted(names_by_wait.size() - kWaitsShown, "more such wait"));
      break;
    }
    const size_t count = names.size();
    names.resize(std::min(count, kNamesShown));
    clauses.push_back(
        fmt::format("{}{} {} for {}", fmt::join(names, ", "),
                    count > kNamesShown ? fmt::format(" and {} more", count - kNamesShown) : "",
                    count == 1 ? "waits" : "wait", wait));
  }
  if (!ledger.first_death().empty()) clauses.push_back(ledger.first_death() + " has died");
  return fmt::format("every member waits for what none can supply: {}", fmt::join(clauses, "; "));
}

}  // namespace lull
