#include "world.h"

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/ranges.h>
#include <google/protobuf/text_format.h>

namespace lull::sim {
namespace {

using namespace std::chrono_literals;

// What is due so soon counts as part of the line that caused it: held-back updates, and commits.
constexpr auto kMoment = 20ms;
constexpr std::string_view kFar = "@far";

constexpr JobSettings kSmallSettings{
    .max_task_size = 32, .pace_bytes = 1, .log_slack = 0, .queues_kept = 1};

}  // namespace

std::string World::Play(const std::string& line) {
  const Words words = absl::StrSplit(line, ' ', absl::SkipEmpty());
  if (!PlayStep(words) && !PlayOnDaemon(words) && !PlayLaunch(words)) PlayOnMember(words);
  RunMembers();
  if (!by_hand_) Settle();
  std::erase_if(pipes_, [](const std::shared_ptr<Pipe>& pipe) {
    return pipe->daemon_is_done && (pipe->hung_up || pipe->closed_by_member);
  });
  std::ranges::sort(answers_);
  return fmt::format("{}", fmt::join(std::exchange(answers_, {}), " | "));
}

bool World::PlayLaunch(const Words& words) {
  if (words[0] == "launch") {
    Reset();
    job_name_ = words.at(1) == "-" ? "" : words[1];
    daemon_ = std::make_unique<Daemon>(machine_, job_name_, settings_);
    Launch({words.begin() + 2, words.end()});
  } else if (words[0] == "relaunch") {
    Launch({words.begin() + 1, words.end()});
  } else if (words[0] == "steps") {
    by_hand_ = words.at(1) == "manual";
  } else if (words[0] == "limits") {
    settings_ = words.at(1) == "small" ? kSmallSettings : JobSettings{.max_task_size = 32};
  } else if (words[0] == "look") {
    auto pipe = std::make_shared<Pipe>(Pipe{.name = fmt::format("reader.{}", ++last_pipe_)});
    v1::Request request;
    request.mutable_join()->set_inspect(true);
    pipe->requests.push_back(request.SerializeAsString());
    if (daemon_ != nullptr) pipes_.push_back(pipe);
  } else {
    return false;
  }
  return true;
}

bool World::PlayOnDaemon(const Words& words) {
  const std::string& verb = words[0];
  if (verb == "crash" || verb == "terminate" || verb == "power") {
    if (verb == "terminate") daemon_->Suspend();
    StopDaemon();
    if (verb != "power") return true;
    ++machine_.boot;
    while (!machine_.processes.empty()) Kill(*machine_.processes.begin());
  } else if (verb == "restart") {
    StopDaemon();
    daemon_ = std::make_unique<Daemon>(machine_, job_name_, settings_);
    if (!by_hand_) Pass(600ms);  // in which every member tries again
  } else if (verb == "freeze" || verb == "thaw") {
    daemon_frozen_ = verb == "freeze";
  } else if (verb == "pressure") {
    daemon_->SetPressure(words.at(1) == "high");
  } else if (verb == "full") {
    machine_.disk.FailNextWrite();
  } else {
    return false;
  }
  return true;
}

bool World::PlayStep(const Words& words) {
  const std::string& verb = words.at(0);
  if (verb == "request") {
    daemon_->Receive(PipeNamed(words.at(1)));
  } else if (verb == "reply") {
    Reply(PipeNamed(words.at(1)));
  } else if (verb == "disk") {
    daemon_->StepDisk();
  } else if (verb == "death") {
    daemon_->NoticeDeath(ActorNamed(words.at(1)).pid);
  } else if (verb == "break") {
    daemon_->Mislay(PipeNamed(words.at(1)));
  } else if (verb == "pass") {
    Pass(InSeconds(std::stod(words.at(1))));
  } else {
    return false;
  }
  return true;
}

void World::PlayOnMember(const Words& words) {
  const std::string& verb = words.at(1);
  v1::Join join;
  if (verb == "visits") {
    join.set_guest(true);
    return Start(words[0], join);
  }
  if (verb == "clones") {
    const Actor& original = ActorNamed(words.at(2));
    *join.mutable_clone()->mutable_of() = original.client()->session().welcome().ticket();
    join.mutable_clone()->set_number(++last_clone_);
    return Start(words[0], join, &original);
  }
  Actor& actor = ActorNamed(words[0]);
  if (verb == "dies") {
    Kill(actor.pid);
  } else if (verb == "freezes" || verb == "thaws") {
    actor.frozen = verb == "freezes";
  } else if (verb == "unplugs") {
    cut_off_.insert(actor.pid);
    for (const auto& pipe : pipes_) pipe->cut |= pipe->far && pipe->pid == actor.pid;
  } else if (verb == "replugs") {
    cut_off_.erase(actor.pid);
  } else if (verb == "sends") {
    Inject(actor, words);
  } else {
    actor.Obey({words.begin() + 1, words.end()});
  }
}

Words World::Steps() const {
  Words steps;
  const bool daemon_runs = daemon_ != nullptr && !daemon_frozen_;
  for (const auto& pipe : pipes_) {
    if (daemon_runs && !pipe->daemon_is_done) {
      if (pipe->cut) {
        steps.push_back("break " + pipe->name);
      } else if (!pipe->requests.empty() || pipe->closed_by_member) {
        steps.push_back("request " + pipe->name);
      }
    }
    const bool has_news = pipe->cut || pipe->closed_by_daemon || !pipe->replies.empty();
    if (has_news && !pipe->hung_up && !pipe->closed_by_member) {
      steps.push_back("reply " + pipe->name);
    }
  }
  if (!daemon_runs) return steps;
  if (daemon_->disk_is_busy()) steps.emplace_back("disk");
  for (const pid_t pid : daemon_->UnnoticedDeaths()) {
    steps.push_back("death " + (*std::ranges::find(actors_, pid, &Actor::pid))->name);
  }
  return steps;
}

Deadline World::next_timer() const {
  Deadline first = daemon_ && !daemon_frozen_ ? daemon_->next_timer().value_or(kNever) : kNever;
  for (const auto& actor : actors_) first = std::min(first, actor->wakes_at());
  return first;
}

Actor* World::Find(const std::string& name) const {
  const auto found = std::ranges::find(actors_.rbegin(), actors_.rend(), name, &Actor::name);
  return found == actors_.rend() ? nullptr : found->get();
}

int World::deliveries_of(const std::string& task) const {
  return deliveries_.contains(task) ? deliveries_.at(task) : 0;
}

void World::CheckHolders() const {
  if (daemon_ == nullptr || daemon_->job() == nullptr) return;
  const Ledger& ledger = daemon_->job()->ledger();
  for (const auto& actor : actors_) {
    if (actor->client() == nullptr) continue;
    const auto member =
        ledger.members().find(actor->client()->session().welcome().ticket().member());
    if (member == ledger.members().end() || actor->client()->session().has_ended()) continue;
    for (const TaskId id : ledger.HeldBy(member->second)) {
      if (!actor->Holds(id)) throw std::logic_error(actor->name + " has a task that it never took");
    }
  }
}

void World::Reset() {
  StopDaemon();
  for (const auto& actor : actors_) actor->Kill();
  actors_.clear();
  pipes_.clear();
  invited_.clear();
  cut_off_.clear();
  ids_.clear();
  machine_ = {};
  last_pid_ = last_pipe_ = 0;
}

// As under MPI, the other ranks join once rank 0 has.
void World::Launch(const Words& ranks) {
  v1::Join join;
  join.mutable_launch()->set_size(ranks.size());
  join.mutable_launch()->set_spans_nodes(
      std::ranges::any_of(ranks, [](const std::string& rank) { return rank.ends_with(kFar); }));
  Start(ranks.at(0), join);
  launcher_ = actors_.back().get();
  last_clone_ = 0;
  invited_.clear();
  for (uint32_t rank = 1; rank < ranks.size(); ++rank) {
    if (ranks[rank] != "...") invited_.emplace_back(ranks[rank], rank);
  }
}

void World::Start(const std::string& word, v1::Join join, const Actor* parent) {
  const bool far = parent != nullptr ? parent->far : word.ends_with(kFar);
  const pid_t pid = parent != nullptr ? parent->pid : ++last_pid_;
  machine_.processes.insert(pid);
  join.set_job(job_name_);
  if (far) join.mutable_home()->set_port(1);
  actors_.push_back(std::make_unique<Actor>(
      Actor::Surroundings{machine_.now, [this](const Actor& actor) { return Connect(actor); },
                          ids_},
      word.substr(0, word.find(kFar)), pid, far, join));
}

std::shared_ptr<Pipe> World::Connect(const Actor& actor) {
  if (!actor.far && daemon_ == nullptr) throw Fault(v1::CODE_NO_BROKER, "no broker");
  auto pipe = std::make_shared<Pipe>(Pipe{
      .name = fmt::format("{}.{}", actor.name, ++last_pipe_), .pid = actor.pid, .far = actor.far});
  if (actor.far && (daemon_ == nullptr || !daemon_->has_port() || cut_off_.contains(actor.pid))) {
    // Its relay says so at once.
    pipe->arrived.push_back(Fault(v1::CODE_NO_BROKER, "cannot reach the job's home").AsLastReply());
    return pipe;
  }
  return pipes_.emplace_back(pipe);
}

// A request that the client would never send.
void World::Inject(const Actor& actor, const Words& words) {
  std::string text = fmt::format("{}", fmt::join(words.begin() + 2, words.end(), " "));
  for (const auto& [bytes, id] : ids_)
    absl::StrReplaceAll({{"$" + bytes, std::to_string(id)}}, &text);
  v1::Request request;
  if (!google::protobuf::TextFormat::ParseFromString(text, &request)) {
    throw std::invalid_argument("not a request: " + text);
  }
  PipeNamed(actor.name).requests.push_back(request.SerializeAsString());
}

void World::Kill(pid_t pid) {
  machine_.processes.erase(pid);
  for (const auto& actor : actors_) {
    if (actor->pid == pid) actor->Kill();
  }
}

void World::StopDaemon() {
  daemon_.reset();
  daemon_frozen_ = false;
  for (const auto& pipe : pipes_) {
    pipe->cut = pipe->daemon_is_done = true;  // so the replies that were on their way are lost
  }
}

void World::Reply(Pipe& pipe) {
  if (pipe.cut || pipe.replies.empty()) {
    pipe.hung_up = true;
    if (pipe.pid == 0) pipe.closed_by_member = true;
    return;
  }
  const v1::Reply& reply = pipe.arrived.emplace_back(std::move(pipe.replies.front()));
  pipe.replies.pop_front();
  PayloadReader reader(reply.tasks().payloads());
  for (int left = reply.tasks().ids_size(); left > 0; --left)
    ++deliveries_[std::string(reader.Next())];
  if (pipe.pid != 0) return;
  // A reader goes through the first page of each table.
  v1::Request request;
  const int table = static_cast<int>(pipe.arrived.size()) - 1;
  pipe.closed_by_member = reply.last() || !v1::Read::Table_IsValid(table);
  if (pipe.closed_by_member) return;
  request.mutable_read()->set_table(static_cast<v1::Read::Table>(table));
  pipe.requests.push_back(request.SerializeAsString());
}

// A member's name alone stands for its newest pipe.
Pipe& World::PipeNamed(const std::string& name) const {
  const auto pipe = std::find_if(pipes_.rbegin(), pipes_.rend(), [&](const auto& pipe) {
    return pipe->name == name || pipe->name.starts_with(name + '.');
  });
  if (pipe == pipes_.rend()) throw std::invalid_argument("there is no pipe " + name);
  return **pipe;
}

Actor& World::ActorNamed(const std::string& name) const {
  if (Actor* actor = Find(name)) return *actor;
  throw std::invalid_argument("there is no member " + name);
}

void World::Pass(Clock::duration time) {
  const Instant end = machine_.now + time;
  for (Deadline due = next_timer(); due <= end; due = next_timer()) {
    machine_.now = std::max(machine_.now, due);
    if (daemon_ && !daemon_frozen_ && daemon_->next_timer() == due) daemon_->RingTimer();
    RunMembers();
    if (!by_hand_) TakeAllSteps();
  }
  machine_.now = end;
}

void World::RunMembers() {
  // NOLINTNEXTLINE(modernize-loop-convert): the launcher's joining adds more.
  for (size_t at = 0; at < actors_.size(); ++at) {
    Actor& actor = *actors_[at];
    if (actor.Run() && !actor.answer().empty())
      answers_.push_back(actor.name + " " + actor.answer());
    if (&actor != launcher_ || actor.client() == nullptr) continue;
    for (const auto& [word, rank] : std::exchange(invited_, {})) {
      const v1::Ticket& ticket = actor.client()->session().welcome().ticket();
      v1::Join join;
      join.mutable_rank()->set_job(ticket.job());
      join.mutable_rank()->set_rank(rank);
      join.set_launcher(ticket.member());
      Start(word, join);
    }
  }
}

void World::TakeAllSteps() {
  for (Words steps = Steps(); !steps.empty(); steps = Steps()) {
    PlayStep(absl::StrSplit(steps.front(), ' '));
    RunMembers();
  }
}

void World::Settle() {
  TakeAllSteps();
  const Instant limit = machine_.now + 10 * kMoment;
  while (next_timer() <= std::min(machine_.now + kMoment, limit)) {
    Pass(std::max(next_timer(), machine_.now) - machine_.now);
  }
}

}  // namespace lull::sim
