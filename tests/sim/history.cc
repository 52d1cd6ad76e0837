#include "history.h"

#include <fmt/ranges.h>

namespace lull::sim {
namespace {

constexpr int kMostLines = 20'000;
constexpr int kMostLaunches = 20;
constexpr double kMonth = 30 * 24 * 3600;

constexpr std::array kFaults = {"crash",   "terminate", "power", "freeze", "pressure",
                                "full",    "look",      "delay", "dies",   "freezes",
                                "unplugs", "clones",    "visits"};

}  // namespace

// Each history has only some kinds of fault, since one kind can hide the effects of another.
History::History(uint64_t seed)
    : dice_(seed),
      workload_(dice_),
      steps_per_fault_(3 << dice_.Below(4)),
      faults_left_(1 + dice_.Below(16)),
      calm_steps_(dice_.Below(200)),
      spans_nodes_(!dice_.OneIn(3)) {
  while (faults_.empty()) {
    std::ranges::copy_if(kFaults, std::back_inserter(faults_),
                         [&](auto) { return dice_.OneIn(3); });
  }
}

void History::Run() {
  Play(dice_.OneIn(4) ? "limits usual" : "limits small");
  Play("steps manual");
  Launch();
  if (dice_.OneIn(2)) Play("pressure high");
  while (!members_.empty() || (workload_.named && !succeeded_)) {
    if (--calm_steps_ < 0 && faults_left_ > 0 && dice_.OneIn(steps_per_fault_)) Strike();
    if (!to_mend_.empty() && dice_.OneIn(4 * steps_per_fault_)) Mend();
    if (workload_.named && !succeeded_ && !HasMaster() && (members_.empty() || dice_.OneIn(10))) {
      Launch();
    } else if (!Step() && !Wait() && !members_.empty()) {
      throw std::logic_error(members_.front().program.name + " waits for ever, and is not told");
    }
  }
  while (!to_mend_.empty()) Mend();
  while (Step() || Wait()) continue;
  ++counts_[succeeded_ ? "right answers" : "unnamed jobs that ended in an error"];
}

std::string History::Script() const {
  std::string text;
  for (const auto& [line, answers] : script_) {
    text += answers.empty() ? line + '\n' : fmt::format("{:<39} => {}\n", line, answers);
  }
  return text;
}

void History::Play(const std::string& line) {
  if (script_.size() == kMostLines) throw std::logic_error("the job does not end");
  const size_t at = script_.size();
  script_.emplace_back(line, "");
  script_[at].second = world_.Play(line);
  HearAnswers();
}

void History::Launch() {
  if (++launches_ > kMostLaunches) throw std::logic_error("no launch succeeds");
  // A launcher ends the ranks that are left, but guests may stay.
  while (!to_mend_.empty()) Mend();
  for (auto member = members_.begin(); member != members_.end();) {
    const bool stays = member->program.role == Program::kGuest && dice_.OneIn(2);
    if (stays) {
      ++member;
    } else {
      Kill(std::string(member->program.name));
      member = members_.begin();
    }
  }
  while (launches_ > 1 && dice_.Below(20) > 0 && Step()) continue;
  const bool is_quiet = world_.Steps().empty() && members_.empty();
  oracle_.BeginLaunch();
  delay_ = 0;
  if (!is_quiet || world_.disk_will_fail())
    oracle_.Excuse({"busy", "died", "stalled", "closed", "storage", "no_job", "no_broker"});
  attaching_.clear();
  if (launches_ > 1) ++counts_["relaunch"];

  std::vector<Program::Role> roles(2 + dice_.Below(3), Program::kWorker);
  roles[0] = Program::kMaster;
  if (workload_.has_calls) roles.insert(roles.end(), {Program::kServer, Program::kCaller});
  std::string line = launches_ > 1 ? "relaunch" : workload_.named ? "launch j" : "launch -";
  for (const Program::Role role : roles) {
    const std::string name = fmt::format("{}{}", "mwsc"[role], ++names_);
    line += " " + name + (spans_nodes_ && role != Program::kMaster && dice_.OneIn(2) ? "@far" : "");
    Add(name, role);
    attaching_.push_back(name);
  }
  Play(line);
}

void History::Add(const std::string& name, Program::Role role) {
  members_.emplace_back(name, role, *this);
}

void History::HearAnswers() {
  for (Member& member : members_) {
    const Actor* actor = world_.Find(member.program.name);
    if (!member.asked || actor == nullptr || !actor->alive() || actor->busy()) continue;
    member.asked = false;
    member.program.Continue(actor->answer());
    if (member.program.command().empty() && member.program.role == Program::kMaster) {
      succeeded_ = !member.program.failed();
    }
  }
  // A rank whose launcher has failed never starts.
  const bool has_master = HasMaster();
  members_.remove_if([&](const Member& member) {
    const Actor* actor = world_.Find(member.program.name);
    if (actor == nullptr) return !has_master && member.program.role != Program::kGuest;
    return !actor->alive() ||
           (!member.asked && member.program.command().empty() && !member.program.failed());
  });
}

// As in lull_mpi_attach, all ranks go on once all have joined, or else none does.
void History::Attach() {
  size_t joined = 0;
  size_t pending = 0;
  for (const Member& member : members_) {
    if (std::ranges::count(attaching_, member.program.name) == 0 || member.program.failed())
      continue;
    ++(member.asked ? pending : joined);
  }
  if (joined == attaching_.size()) return attaching_.clear();
  if (joined + pending == attaching_.size()) return;
  for (const std::string& rank : std::exchange(attaching_, {})) Kill(rank);
}

// Does one thing that can be done now. False if there is none.
bool History::Step() {
  Attach();
  const Words steps = world_.Steps();
  std::vector<Member*> ready;
  for (Member& member : members_) {
    const std::string& name = member.program.name;
    if (!member.asked && !world_.Find(name)->frozen && std::ranges::count(attaching_, name) == 0)
      ready.push_back(&member);
  }
  if (steps.empty() && ready.empty()) return false;
  if (steps.empty() && to_mend_.empty() && dice_.OneIn(20)) return Idle(), true;
  const size_t choice = dice_.Below(steps.size() + ready.size());
  if (choice < steps.size()) return Play(steps[choice]), true;
  Member& member = *ready[choice - steps.size()];
  if (member.program.failed()) {
    Kill(std::string(member.program.name));
  } else {
    member.asked = true;
    last_to_act_ = member.program.name;
    Play(member.program.name + " " + member.program.command());
  }
  if (dice_.OneIn(4)) Delay(0.003);  // in which a keeper sends what was held back
  return true;
}

// Lets time pass until something happens. False if nothing ever will.
bool History::Wait() {
  const bool has_timer = world_.next_timer() != kNever;
  if (!to_mend_.empty() && (!has_timer || dice_.OneIn(8))) return Mend(), true;
  if (!has_timer) return false;
  const double seconds = std::ceil(SecondsOf(world_.next_timer() - world_.now()) * 1000) / 1000;
  to_mend_.empty() ? Play(fmt::format("pass {}", std::max(seconds, 0.0)))
                   : Delay(std::max(seconds, dice_.OneIn(4) ? 4 : 0.1));
  return true;
}

// Programs compute for a month, in which nothing else may run, and nobody may be dropped.
void History::Idle() {
  ExcuseLateAnswer();
  for (int events = 0; !world_.Steps().empty() || world_.next_timer() != kNever; ++events) {
    if (events == 2000) throw std::logic_error("timers run while nothing happens");
    const Words steps = world_.Steps();
    steps.empty() ? void(Wait()) : Play(dice_.Pick(steps));
  }
  world_.CheckHolders();
  Play(fmt::format("pass {}", kMonth));
  ++counts_["idle month"];
}

void History::Strike() {
  --faults_left_;
  const std::string& fault = dice_.Pick(faults_);
  if (fault == "delay") {
    constexpr std::array kSeconds = {0.6, 0.6, 2.0, 6.0, 20.0, 70.0};
    ++counts_[fault];
    Delay(dice_.Pick(kSeconds));
  } else if (fault == "visits" && workload_.named) {
    const std::string name = fmt::format("g{}", ++names_);
    Add(name, Program::kGuest);
    oracle_.Excuse({"stalled"});                        // it may wait where nobody will come
    if (!attaching_.empty()) oracle_.Excuse({"died"});  // it may still meet the launch before
    ++counts_[fault];
    Play(name + (spans_nodes_ && dice_.OneIn(3) ? "@far visits" : " visits"));
  } else if (fault.ends_with('s')) {
    if (const Actor* actor = Victim(/*far=*/fault == "unplugs")) StrikeMember(fault, *actor);
  } else if (world_.daemon_is_up()) {
    StrikeDaemon(fault);
  }
}

// Often the member that has just acted, since most mistakes lie in what is under way.
const Actor* History::Victim(bool far) {
  std::vector<const Actor*> actors;
  for (const Member& member : members_) {
    const Actor* actor = world_.Find(member.program.name);
    if (actor == nullptr || (far && !actor->far)) continue;
    if (actor->name == last_to_act_ && dice_.OneIn(2)) return actor;
    actors.push_back(actor);
  }
  return actors.empty() ? nullptr : dice_.Pick(actors);
}

void History::StrikeDaemon(const std::string& fault) {
  if (fault == "look" && !workload_.named) return;
  if (fault == "crash" || fault == "terminate" || fault == "power") {
    if (fault == "power" || dice_.OneIn(2)) to_mend_.emplace_back("restart");
    // A first join is not tried again for long.
    const auto is_joining = [&](const Member& member) {
      const Actor* actor = world_.Find(member.program.name);
      return actor == nullptr || actor->client() == nullptr;
    };
    if (std::ranges::any_of(members_, is_joining)) oracle_.Excuse({"no_broker"});
  }
  if (fault == "power") oracle_.Excuse({"no_job"});
  if (fault == "freeze") to_mend_.emplace_back("thaw");
  if (fault == "full") oracle_.Excuse({"storage", "no_job", "no_broker", "died", "stalled"});
  ++counts_[fault];
  Play(fault == "pressure" ? (dice_.OneIn(2) ? "pressure low" : "pressure high") : fault);
  if (!world_.daemon_is_up() && std::ranges::count(to_mend_, "restart") == 0) Play("restart");
}

void History::StrikeMember(const std::string& fault, const Actor& actor) {
  if (fault == "dies") {
    Kill(actor.name);
  } else if (fault == "freezes" || fault == "unplugs") {
    to_mend_.push_back(actor.name + (fault == "freezes" ? " thaws" : " replugs"));
    if (actor.client() == nullptr) oracle_.Excuse({"no_broker"});
    Play(actor.name + " " + fault);
  } else if (fault == "clones" && actor.name.starts_with('w') && actor.client() != nullptr) {
    for (int left = 1 + dice_.Below(3); left > 0; --left) {
      const std::string name = fmt::format("w{}", ++names_);
      Add(name, Program::kClone);
      Play(name + " clones " + actor.name);
    }
  } else {
    return;
  }
  ++counts_[fault];
}

// Time passes while messages are held up. What members then give up on depends on for how long.
void History::Delay(double seconds) {
  delay_ += seconds;
  if (delay_ > 2.5 && spans_nodes_) oracle_.Excuse({"no_broker"});
  if (delay_ > 9) ExcuseLateAnswer();
  if (delay_ > 14 && spans_nodes_) oracle_.Excuse({"no_job", "died", "stalled", "closed"});
  // A launch has its own waits. A member that gives up counts as dead.
  if (delay_ > (attaching_.empty() ? 55 : 30)) oracle_.Excuse({"no_broker"});
  if (delay_ > 55) oracle_.Excuse({"died", "stalled", "closed"});
  Play(fmt::format("pass {}", seconds));
}

// A worker that has stopped a queue may now be too late to finish, which ends it.
void History::ExcuseLateAnswer() {
  if (oracle_.any_stop()) oracle_.Excuse({"closed", "no_job", "died", "stalled"});
  if (oracle_.any_stop() && spans_nodes_) oracle_.Excuse({"no_broker"});  // the port has closed
}

void History::Mend() {
  const auto line = to_mend_.begin() + dice_.Below(to_mend_.size());
  const std::string mending = *line;
  to_mend_.erase(line);
  Play(mending);
}

void History::Kill(const std::string& name) {
  oracle_.Excuse({"died", "stalled", "closed"});
  if (world_.Find(name) != nullptr) return Play(name + " dies");
  members_.remove_if([&](const Member& member) { return member.program.name == name; });
}

bool History::HasMaster() const {
  return std::ranges::any_of(members_, [&](const Member& member) {
    const Actor* actor = world_.Find(member.program.name);
    return member.program.role == Program::kMaster && (actor == nullptr || actor->alive());
  });
}

}  // namespace lull::sim
