#include "program.h"

#include <absl/strings/str_split.h>
#include <fmt/ranges.h>

namespace lull::sim {
namespace {

// The items of "takes a b#2" or "has 0:A 1:failed(...)". A task that killed its workers is
// "1:killer".
Words ItemsOf(std::string answer) {
  for (size_t at = 0; (at = answer.find(":failed(", at)) != std::string::npos; ++at) {
    const size_t size = answer.find(')', at) + 1 - at;
    if (answer.substr(at, size).find("died while") != std::string::npos) {
      answer.replace(at, size, ":killer");
    }
  }
  Words items = absl::StrSplit(answer, ' ');
  items.erase(items.begin());
  for (std::string& item : items) item = item.substr(0, item.find('#'));
  return items;
}

}  // namespace

Program::Program(std::string name, Role role, const Workload& workload, const World& world,
                 Oracle& oracle, Dice& dice)
    : name(std::move(name)),
      role(role),
      workload_(workload),
      world_(world),
      oracle_(oracle),
      dice_(dice) {}

void Program::Continue(const std::string& answer) {
  answer_ = answer;
  command_.clear();
  fiber_.Resume();
}

std::string Program::Do(const std::string& command) {
  command_ = command;
  fiber_.Yield();
  CheckAnswer();
  return answer_;
}

void Program::CheckAnswer() {
  const std::string first = answer_.substr(0, answer_.find(' '));
  if (!first.ends_with(':') || first == "ok:") return;
  // A guest or a clone may come at any time, also when there is no job or no daemon.
  const bool never_joined = world_.Find(name)->client() == nullptr;
  if ((role != kGuest && role != kClone) || !never_joined) oracle_.CheckError(name, answer_);
  throw Failure();
}

void Program::Main() try {
  CheckAnswer();
  if (role == kMaster) {
    Do("add total 100");
    for (const Workload::Round& round : workload_.rounds) Lead(round);
    oracle_.CheckTotal(Do("get total"));
  } else if (role == kWorker || role == kClone) {
    for (const Workload::Round& round : workload_.rounds) Work(round);
  } else if (role == kGuest) {
    Work(workload_.rounds.front());
  } else {
    role == kServer ? Serve() : Call();
  }
  Do("leave");
} catch (const Failure&) {
  failed_ = true;
}

void Program::Lead(const Workload::Round& round) {
  if (workload_.attempts != 3) {
    Do(fmt::format("configure {} attempts={}", round.queue, workload_.attempts));
  }
  for (auto root = round.roots.begin(); root != round.roots.end();) {
    const auto end = root + 1 + dice_.Below(std::min<size_t>(round.roots.end() - root, 3));
    Do(fmt::format("submit {} {} priority={}", round.queue, fmt::join(root, end, " "),
                   dice_.Below(2)));
    root = end;
  }
  const bool closes_last = !workload_.master_works && dice_.OneIn(2);
  if (workload_.master_works) {
    Work(round);
  } else if (!closes_last) {
    Do("close " + round.queue);
  }
  Words results;
  for (std::string answer; answer != "finished";) {
    answer = Do("collect " + round.queue + (dice_.OneIn(6) ? " for=0.5" : ""));
    std::ranges::copy(ItemsOf(answer), std::back_inserter(results));
  }
  oracle_.CheckRound(round, results);
  if (closes_last) Do("close " + round.queue);
}

void Program::Work(const Workload::Round& round) {
  Words held;
  for (std::string answer; answer != "finished" || !held.empty();) {
    // Now and then it looks for a further task before it has run those that it has.
    if (answer != "finished" && (held.empty() || (round.answer.empty() && dice_.OneIn(3)))) {
      const int most = 1 + dice_.Below(2);
      answer = Do(fmt::format("take {} most={}{}", round.queue, most,
                              !held.empty()    ? " for=0"
                              : dice_.OneIn(6) ? " for=0.5"
                                               : ""));
      std::ranges::copy(ItemsOf(answer), std::back_inserter(held));
    } else {
      Run(round, held.front());
      held.erase(held.begin());
    }
  }
}

void Program::Run(const Workload::Round& round, const std::string& task) {
  std::string finish = "finish " + task + " change=add:total:1";
  for (const std::string& child : workload_.ChildrenOf(task)) {
    finish += fmt::format(" child={}:{}", round.queue, child);
  }
  if (workload_.Fails(task)) finish = "fail " + task + " no change=add:total:1000";
  if (task != round.answer) {
    Do(finish);
    if (dice_.OneIn(8)) Do("sync");
    return;
  }
  oracle_.NoteStop(round);
  const Instant start = world_.now();
  const bool stops_first = !dice_.OneIn(3);
  Do(stops_first ? "stop " + round.queue : finish);
  Do(stops_first ? finish : "stop " + round.queue);
  Do("sync");
  if (stops_first && role != kGuest && world_.now() - start < std::chrono::seconds(10)) {
    oracle_.NoteAnswerKept(round);
  }
}

void Program::Serve() {
  for (std::string answer; (answer = Do("take calls")) != "finished";) {
    const std::string call = ItemsOf(answer).at(0);
    Do("finish " + call + (call.starts_with('c') ? " change=add:calls:1" : ""));
    if (dice_.OneIn(2)) Do("sync");
  }
}

void Program::Call() {
  for (int left = 1 + dice_.Below(4); left > 0; --left) {
    const bool changes = !dice_.OneIn(3);
    const int number = dice_.Below(1'000'000);
    if (changes) oracle_.NoteCall();
    const std::string answer = Do(fmt::format("call calls {}{}{}", changes ? 'c' : 'p', number,
                                              dice_.OneIn(5) ? " for=0.5" : ""));
    if (answer == "timeout" || answer.starts_with("has 0:failed")) continue;
    if (answer != fmt::format("has 0:{}{}", changes ? 'C' : 'P', number)) {
      throw std::logic_error(fmt::format("the call {} has the answer {}", number, answer));
    }
    if (changes) oracle_.NoteCallAnswered();
  }
  const int answered = oracle_.calls_answered();
  oracle_.CheckCalls(Do("get calls"), answered);
}

}  // namespace lull::sim
