#include "actor.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/ranges.h>

namespace lull::sim {
namespace {

// Removes every word "key=value" and returns the values.
Words TakeSettings(Words& words, const std::string& key) {
  Words values;
  std::erase_if(words, [&](const std::string& word) {
    if (!word.starts_with(key) || word[key.size()] != '=') return false;
    values.push_back(word.substr(key.size() + 1));
    return true;
  });
  return values;
}

double TakeNumber(Words& words, const std::string& key, double otherwise) {
  const Words values = TakeSettings(words, key);
  return values.empty() ? otherwise : std::stod(values[0]);
}

lull_bytes BytesOf(const std::string& text) { return {text.data(), text.size()}; }

v1::Change ChangeFrom(const Words& words) {
  v1::Change change;
  v1::Change::Kind kind{};
  if (!v1::Change::Kind_Parse(absl::AsciiStrToUpper(words.at(0)), &kind)) {
    throw std::invalid_argument("unknown verb " + words[0]);
  }
  change.set_kind(kind);
  change.set_name(words.at(1));
  change.set_operand(std::stod(words.at(2)));
  return change;
}

v1::Configure SettingsFrom(Words words) {
  v1::Configure settings;
  settings.set_queue(words.at(0));
  for (const std::string& text : TakeSettings(words, "attempts")) {
    settings.set_attempts(std::stoi(text));
  }
  for (const std::string& text : TakeSettings(words, "open")) settings.set_keep_open(text == "yes");
  return settings;
}

std::string NameOf(int code) {
  return absl::AsciiStrToLower(v1::Code_Name(static_cast<v1::Code>(code)).substr(5));
}

std::string Describe(lull_code code, std::span<const lull_result> results) {
  if (code != LULL_OK) return NameOf(code);
  std::string text = "has";
  for (const lull_result& result : results) {
    const std::string_view data = View({result.data, result.size});
    text += fmt::format(" {}:{}", result.index,
                        result.outcome == LULL_DONE     ? std::string(data)
                        : result.outcome == LULL_FAILED ? fmt::format("failed({})", data)
                                                        : "cancelled");
  }
  return text;
}

}  // namespace

class Actor::FakeConnection final : public Connection {
 public:
  FakeConnection(Actor& actor, std::shared_ptr<Pipe> pipe) : actor_(actor), pipe_(std::move(pipe)) {
    actor.connections_.push_back(this);
  }
  ~FakeConnection() override {
    pipe_->closed_by_member = true;
    std::erase(actor_.connections_, this);
  }

  void Send(std::string_view request) override { pipe_->requests.emplace_back(request); }
  bool AwaitSent(Deadline deadline) override {
    constexpr size_t kRoom = 6;
    return actor_.Await([&] { return pipe_->requests.size() <= kRoom || hung_up(); }, deadline);
  }
  bool AwaitReadable(Deadline deadline) override {
    return actor_.Await([&] { return readable(); }, deadline);
  }
  bool Receive(v1::Reply& reply) override {
    if (pipe_->arrived.empty()) return false;
    reply = pipe_->arrived.front();
    pipe_->arrived.pop_front();
    return true;
  }
  bool readable() const override { return !pipe_->arrived.empty() || hung_up(); }
  bool hung_up() const override { return pipe_->hung_up; }

  bool keeper_knows = false;  // that it has hung up

 private:
  Actor& actor_;
  std::shared_ptr<Pipe> pipe_;
};

class Actor::FakeTransport final : public Transport {
 public:
  explicit FakeTransport(Actor& actor) : actor_(actor) { address_.set_socket("fake"); }

  const v1::Address& broker() const override { return address_; }
  Clock::duration patience() const override { return std::chrono::seconds(60); }
  Clock::time_point Now() const override { return actor_.surroundings_.now; }
  void SleepUntil(Deadline deadline) override {
    actor_.Await([] { return false; }, deadline);
  }
  std::unique_ptr<Connection> Connect(Deadline /*deadline*/) override {
    return std::make_unique<FakeConnection>(actor_, actor_.surroundings_.connect(actor_));
  }
  void Start(std::function<void()> tend) override { actor_.tend_ = std::move(tend); }
  void Stop() override { actor_.tend_ = nullptr; }
  void RemindBy(Deadline deadline) override {
    actor_.tend_at_ = std::min(actor_.tend_at_, deadline);
  }

 private:
  Actor& actor_;
  v1::Address address_;
};

Actor::Actor(Surroundings surroundings, std::string name, pid_t pid, bool far, v1::Join join)
    : name(std::move(name)),
      pid(pid),
      far(far),
      surroundings_(std::move(surroundings)),
      join_(std::move(join)),
      fiber_(std::make_unique<Fiber>([this] { Main(); })) {}

void Actor::Obey(Words command) {
  if (busy()) throw std::invalid_argument(name + " is busy");
  if (alive()) command_ = std::move(command);
  answer_.clear();
}

void Actor::Kill() {
  fiber_.reset();
  client_.reset();
  command_.clear();
}

bool Actor::Holds(TaskId id) const {
  return std::ranges::any_of(held_, [&](const auto& task) { return task.second == id; });
}

bool Actor::Run() {
  if (!alive() || frozen || (surroundings_.now < wakes_at_ && !(*awaited_)())) return false;
  const bool was_busy = busy();
  fiber_->Resume();
  return was_busy && !busy();
}

bool Actor::Await(const std::function<bool()>& ready, Deadline deadline) {
  while (!ready()) {
    if (surroundings_.now >= deadline) return false;
    awaited_ = &ready;
    wakes_at_ = deadline;
    fiber_->Yield();
  }
  return true;
}

void Actor::Main() {
  const auto is_news = [](const FakeConnection* connection) {
    return connection->hung_up() && !connection->keeper_knows;
  };
  for (;;) {
    Await([&] { return busy() || std::ranges::any_of(connections_, is_news); }, tend_at_);
    if (!busy()) {
      for (FakeConnection* connection : connections_)
        connection->keeper_knows = connection->hung_up();
      if (tend_at_ <= surroundings_.now) tend_at_ = kNever;
      if (tend_) tend_();
      continue;
    }
    try {
      answer_ = Execute(command_[0], {command_.begin() + 1, command_.end()});
    } catch (const Fault& fault) {
      answer_ = fmt::format("{}: {}", NameOf(fault.code()), fault.what());
    }
    command_.clear();
  }
}

std::string Actor::Execute(const std::string& verb, Words words) {
  const double seconds = TakeNumber(words, "for", LULL_FOREVER);
  if (verb == "join") {
    client_ = std::make_unique<Client>(std::make_unique<FakeTransport>(*this), join_);
    return client_->session().TakeNotice();
  }
  if (client_ == nullptr) throw std::invalid_argument(name + " is no member");
  if (verb == "take") {
    const auto most = static_cast<size_t>(TakeNumber(words, "most", 1));
    return Take(words, most, seconds);
  }
  if (verb == "collect" || verb == "call") {
    std::array<lull_result, 16> results{};
    size_t count = 1;
    const lull_code code =
        verb == "call" ? client_->Call(words.at(0), BytesOf(words.at(1)), seconds, results[0])
                       : client_->Collect(words.at(0), seconds, results, count);
    return Describe(code, std::span(results).first(count));
  }
  if (verb == "get") {
    double value = NAN;
    client_->Get(words.at(0), value);
    return std::isnan(value) ? "ok" : fmt::format("reads {}", value);
  }
  if (verb == "leave") {
    client_->session().Leave();
    const std::string notice = client_->session().TakeNotice();
    return notice.empty() ? "ok" : "ok: " + notice;
  }
  if (verb == "submit") {
    const double priority = TakeNumber(words, "priority", 0);
    std::vector<lull_bytes> tasks;
    std::transform(words.begin() + 1, words.end(), std::back_inserter(tasks), BytesOf);
    client_->Submit(words.at(0), tasks, {.priority = priority, .parent = LULL_NO_PARENT});
  } else if (verb == "finish" || verb == "fail") {
    Finish(words, verb == "fail");
  } else if (verb == "sync") {
    client_->Sync();
  } else if (verb == "close") {
    client_->Close(words.at(0));
  } else if (verb == "stop") {
    client_->Stop(words.at(0));
  } else if (verb == "configure") {
    client_->Configure(SettingsFrom(words));
  } else {
    client_->Change(ChangeFrom({verb, words.at(0), words.at(1)}), LULL_NO_PARENT);
  }
  return "";
}

std::string Actor::Take(const Words& queues, size_t most, double seconds) {
  std::vector<const char*> names;
  for (const std::string& queue : queues) names.push_back(queue.c_str());
  std::vector<lull_task> tasks(most);
  size_t count = 0;
  const lull_code code = client_->Take(names, seconds, tasks, count);
  if (code != LULL_OK) return NameOf(code);
  std::string text = "takes";
  for (const lull_task& task : std::span(tasks).first(count)) {
    const std::string bytes(View({task.data, task.size}));
    if (Holds(task.id)) {
      throw std::logic_error(fmt::format("{} has taken {}, which it holds", name, bytes));
    }
    held_.emplace(bytes, surroundings_.ids[bytes] = task.id);
    text += task.attempt == 1 ? " " + bytes : fmt::format(" {}#{}", bytes, task.attempt);
  }
  return text;
}

void Actor::Finish(Words words, bool failed) {
  const TaskId id = surroundings_.ids[words.at(0)];
  const TaskId own =
      held_.contains(words[0]) ? held_.extract(held_.lower_bound(words[0])).mapped() : id;
  for (const std::string& child : TakeSettings(words, "child")) {
    const Words parts = absl::StrSplit(child, ':');
    const lull_bytes bytes = BytesOf(parts.at(1));
    client_->Submit(parts.at(0), {&bytes, 1}, {.parent = own});
  }
  for (const std::string& change : TakeSettings(words, "change")) {
    client_->Change(ChangeFrom(absl::StrSplit(change, ':')), own);
  }
  const std::string result = words.size() > 1 ? words[1] : absl::AsciiStrToUpper(words[0]);
  const lull_bytes bytes = BytesOf(result);
  client_->Finish({&own, 1}, {&bytes, 1}, failed);
}

}  // namespace lull::sim
