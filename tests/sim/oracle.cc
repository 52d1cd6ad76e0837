#include "oracle.h"

#include <absl/strings/ascii.h>
#include <fmt/ranges.h>

namespace lull::sim {
namespace {

template <class... Args>
void Expect(bool holds, fmt::format_string<Args...> otherwise, Args&&... args) {
  if (!holds) throw std::logic_error(fmt::format(otherwise, std::forward<Args>(args)...));
}

int NumberIn(const std::string& answer) {
  return answer == "ok" ? 0 : std::stoi(answer.substr(answer.find(' ')));
}

}  // namespace

void Oracle::BeginLaunch() {
  excused_.clear();
  stops_.clear();
  answer_kept_.clear();
  answer_cancelled_.clear();
  ++launches_;
  done_ = 0;
}

void Oracle::CheckError(const std::string& member, const std::string& answer) const {
  Expect(excused_.contains(answer.substr(0, answer.find(':'))), "{} got, for no reason, {}", member,
         answer);
}

void Oracle::CheckRound(const Workload::Round& round, const Words& results) {
  std::multiset<std::string> left(results.begin(), results.end());
  const auto take = [&](const std::string& result) { return !!left.extract(result); };
  for (size_t index = 0; index < round.roots.size(); ++index) {
    // A task that is not done has no bytes to know it by, so any such result of its root will do.
    for (Words due = {round.roots[index]}; !due.empty();) {
      const std::string task = due.back();
      due.pop_back();
      if (take(fmt::format("{}:{}", index, absl::AsciiStrToUpper(task)))) {
        ++done_;
        ever_done_.insert(task);
        std::ranges::copy(workload_.ChildrenOf(task), std::back_inserter(due));
        continue;
      }
      Expect(!ever_done_.contains(task), "the stored result of {} is lost", task);
      if (workload_.Fails(task) && take(fmt::format("{}:failed(no)", index))) continue;
      if (MayHaveKilled(task) && take(fmt::format("{}:killer", index))) continue;
      Expect(!round.answer.empty() && take(fmt::format("{}:cancelled", index)),
             "{} has no result that it may have, among {}", task, fmt::join(results, " "));
      if (task == round.answer) answer_cancelled_.insert(round.queue);
    }
  }
  Expect(left.empty(), "the results {} are one too many", fmt::join(left, " "));
  CheckAnswerKept(round.queue);
}

// The first death counts even if the task never reached its worker, unless the queue is known by
// then to allow one attempt. A resumed launch hands out tasks before its master has said so.
bool Oracle::MayHaveKilled(const std::string& task) const {
  return world_.deliveries_of(task) >= std::max(workload_.attempts - 1, launches_ == 1 ? 1 : 0);
}

void Oracle::NoteAnswerKept(const Workload::Round& round) {
  if (stops_[round.queue] == 1) answer_kept_.insert(round.queue);
  CheckAnswerKept(round.queue);
}

void Oracle::CheckAnswerKept(const std::string& queue) const {
  Expect(!answer_kept_.contains(queue) || !answer_cancelled_.contains(queue),
         "the worker that stopped {} has lost its answer", queue);
}

void Oracle::CheckTotal(const std::string& answer) const {
  Expect(NumberIn(answer) == 100 + done_, "the total {} with {} tasks done", answer, done_);
}

void Oracle::CheckCalls(const std::string& answer, int answered) const {
  Expect(NumberIn(answer) >= answered && NumberIn(answer) <= calls_made_,
         "the count of calls {}, with {} answered of {} made", answer, answered, calls_made_);
}

}  // namespace lull::sim
