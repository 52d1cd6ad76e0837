#include "daemon.h"

#include "wire/protocol.h"

namespace lull::sim {
namespace {

constexpr uint64_t kMemoryLimit = 1 << 30;
constexpr int kMostRingsAtOnce = 50;

void Expect(bool holds, const char* otherwise) {
  if (!holds) throw std::logic_error(otherwise);
}

}  // namespace

class Daemon::FakeTimer final : public Timer {
 public:
  FakeTimer(Daemon& daemon, std::function<void()> handler)
      : handler(std::move(handler)), daemon_(daemon) {
    daemon.timers_.push_back(this);
  }
  ~FakeTimer() override { daemon_.timers_.remove(this); }

  void RingBy(Instant when) override { due = std::min(due.value_or(when), when); }
  void RingWithin(Instant::duration delay) override {
    if (!due) due = daemon_.machine_.now + delay;
  }

  std::function<void()> handler;
  std::optional<Instant> due;

 private:
  Daemon& daemon_;
};

class Daemon::FakeWatch final : public ProcessWatch {
 public:
  FakeWatch(Daemon& daemon, pid_t pid, std::function<void()> on_end)
      : pid(pid), on_end(std::move(on_end)), daemon_(daemon) {
    daemon.watches_.push_back(this);
  }
  ~FakeWatch() override { daemon_.watches_.remove(this); }

  uint64_t birth() const override { return pid; }

  pid_t pid;
  std::function<void()> on_end;

 private:
  Daemon& daemon_;
};

// The work runs at once, which is as good as any later time: what it writes is not yet synced.
class Daemon::FakeWorker final : public Worker {
 public:
  explicit FakeWorker(Daemon& daemon) : daemon_(daemon) { daemon.worker_ = this; }
  ~FakeWorker() override {
    if (daemon_.machine_.disk.has_unsynced()) daemon_.machine_.disk.Sync();
    daemon_.worker_ = nullptr;
  }

  void Start(std::function<void()> work, Done done) override {
    Expect(!busy(), "the journal has started two pieces of work at once");
    done_ = std::move(done);
    try {
      work();
    } catch (const Fault& fault) {
      failure_ = fault;
    }
  }
  bool busy() const override { return done_ != nullptr; }

  void Finish() {
    const std::optional<Fault> failure = std::exchange(failure_, std::nullopt);
    std::exchange(done_, nullptr)(failure);
  }

 private:
  Daemon& daemon_;
  Done done_;
  std::optional<Fault> failure_;
};

// It checks that nothing is confirmed or handed out before it is stored.
class Daemon::FakeLink final : public Link {
 public:
  FakeLink(Daemon& daemon, Pipe& pipe)
      : Link({.pid = pipe.pid}, pipe.far), daemon_(daemon), pipe_(pipe) {
    daemon.links_.push_back(this);
  }
  ~FakeLink() override { daemon_.links_.remove(this); }

  void PassOn() {
    v1::Request request;
    request.ParseFromString(pipe_.requests.front());
    pipe_.requests.pop_front();
    for (const v1::Update& update : request.updates()) {
      if (!update.has_finish()) sequence_ = update.sequence();  // a late one is dropped unstored
    }
    collected_ = request.collect().queue();
    if (job != nullptr) return job->Receive(*this, request);
    if (!std::exchange(has_asked, true)) daemon_.Join(*this, request);
  }

  Pipe& pipe() const { return pipe_; }

 private:
  void Send(v1::Reply reply) override {
    if (reply.has_welcome()) seat_ = reply.welcome().seat();
    if (reply.has_welcome() && relayed()) reply.mutable_welcome()->mutable_home()->set_port(1);
    const Disk& disk = daemon_.machine_.disk;
    Expect(!reply.stored() || reply.last() || disk.SequenceOf(member) >= sequence_,
           "an update was confirmed before it was stored");
    Expect(collected_.empty() || disk.ResultsOf(seat_, collected_) >=
                                     reply.results().position() + reply.results().ids_size(),
           "a result was handed out before it was stored");
    pipe_.closed_by_daemon |= reply.last();
    pipe_.replies.push_back(std::move(reply));
  }

  void Disconnect() override { pipe_.closed_by_daemon = true; }

  // As a lane does, and a stream does not.
  void PassOnUnread() override {
    while (pipe_.pid % 2 == 0 && job != nullptr && !pipe_.requests.empty()) PassOn();
  }

  Daemon& daemon_;
  Pipe& pipe_;
  SeatId seat_ = 0;
  uint64_t sequence_ = 0;
  std::string collected_;
};

class Daemon::FakePort final : public Port {
 public:
  explicit FakePort(Daemon& daemon) : daemon_(daemon) {
    daemon.port_is_open_ = true;
    home_.set_node(daemon.machine_.boot);
    home_.set_timeout_seconds(daemon.options_.host_timeout_seconds);
  }
  ~FakePort() override {
    daemon_.port_is_open_ = false;
    for (FakeLink* link : daemon_.links_) {
      if (link->relayed()) link->HangUp();
    }
  }

  const v1::Home& home() const override { return home_; }
  uint64_t links() const override { return 0; }
  void NoteChange() override {}
  void Dismiss(const Fault& fault) override {
    for (FakeLink* link : daemon_.links_) {
      if (!link->relayed() || link->job == nullptr) continue;
      daemon_.job_->Unlink(*link);
      link->Tell(fault.AsLastReply());
    }
  }

 private:
  Daemon& daemon_;
  v1::Home home_;
};

class Daemon::Environment final : public JobEnvironment {
 public:
  explicit Environment(Daemon& daemon) : daemon_(daemon), machine_(daemon.machine_) {}

  Instant Now() const override { return machine_.now; }
  uint64_t node() const override { return machine_.boot; }
  void NoteChange() override {}
  std::unique_ptr<Timer> NewTimer(std::function<void()> handler) override {
    return std::make_unique<FakeTimer>(daemon_, std::move(handler));
  }
  std::unique_ptr<Worker> NewWorker() override { return std::make_unique<FakeWorker>(daemon_); }
  std::unique_ptr<ProcessWatch> WatchProcess(pid_t pid, std::function<void()> on_end) override {
    if (!machine_.processes.contains(pid)) return nullptr;
    return std::make_unique<FakeWatch>(daemon_, pid, std::move(on_end));
  }
  std::unique_ptr<Port> OpenPort(const v1::Home& /*home*/, HostedJob& /*job*/) override {
    return std::make_unique<FakePort>(daemon_);
  }
  void NoteSpanning(bool spans_nodes) override { machine_.spans_nodes = spans_nodes; }
  std::unique_ptr<JournalStore> OpenJournal() override {
    return machine_.disk.Open([this]() -> const Ledger& { return daemon_.job_->job().ledger(); });
  }
  void DeleteJournal() override { machine_.disk.Delete(); }
  std::string SetJournalAside() override {
    throw std::logic_error("a sound journal was set aside");
  }

 private:
  Daemon& daemon_;
  Machine& machine_;
};

Daemon::Daemon(Machine& machine, const std::string& job, const JobSettings& settings)
    : machine_(machine), key_{.name = job, .id = job.empty() ? 1U : 0U} {
  options_.job = settings;
  options_.max_user_memory = kMemoryLimit;
  if (machine.disk.exists() && (job.empty() || machine.spans_nodes)) Host();
}

Daemon::~Daemon() {
  machine_.disk.Crash();
  job_.reset();
  while (!links_.empty()) links_.front()->pipe().link.reset();
}

void Daemon::Host() {
  job_ = std::make_unique<HostedJob>(key_, options_.job, std::make_unique<Environment>(*this),
                                     quota_, [this](HostedJob::Applicants applicants) {
                                       job_.reset();
                                       for (auto& [link, request] : std::exchange(applicants, {})) {
                                         Join(*link, request);
                                       }
                                     });
}

void Daemon::Join(Link& link, v1::Request& request) {
  UnguardLaunch(*request.mutable_join());
  if (link.relayed() && !port_is_open_) {
    return link.Tell(Fault(v1::CODE_NO_BROKER, "cannot reach the job's home").AsLastReply());
  }
  const bool launches = request.join().has_launch() && !request.join().returning();
  if (job_ == nullptr && !machine_.disk.exists() && !launches) {
    return link.Tell(NoSuchJob(key_).AsLastReply());
  }
  if (job_ == nullptr) Host();
  job_->Receive(link, request);
}

void Daemon::Receive(Pipe& pipe) {
  if (pipe.link == nullptr) pipe.link = std::make_unique<FakeLink>(*this, pipe);
  if (!pipe.requests.empty()) {
    static_cast<FakeLink&>(*pipe.link).PassOn();
  } else {
    if (pipe.link->job != nullptr) pipe.link->job->Lose(*pipe.link);
    pipe.link.reset();
    pipe.daemon_is_done = true;
  }
  Check();
}

void Daemon::Mislay(Pipe& pipe) {
  if (pipe.link != nullptr && pipe.link->job != nullptr) job_->Mislay(*pipe.link);
  pipe.link.reset();
  pipe.daemon_is_done = true;
  Check();
}

bool Daemon::disk_is_busy() const { return worker_ != nullptr && worker_->busy(); }

void Daemon::StepDisk() {
  machine_.disk.has_unsynced() ? machine_.disk.Sync() : worker_->Finish();
  Check();
}

std::vector<pid_t> Daemon::UnnoticedDeaths() const {
  std::vector<pid_t> pids;
  for (const FakeWatch* watch : watches_) {
    if (!machine_.processes.contains(watch->pid)) pids.push_back(watch->pid);
  }
  return pids;
}

void Daemon::NoticeDeath(pid_t pid) {
  const auto watch = std::ranges::find(watches_, pid, &FakeWatch::pid);
  Expect(watch != watches_.end(), "the daemon watches no such process");
  std::function((*watch)->on_end)();
  Check();
}

std::optional<Instant> Daemon::next_timer() const {
  std::optional<Instant> first;
  for (const FakeTimer* timer : timers_) {
    if (timer->due) first = std::min(first.value_or(*timer->due), *timer->due);
  }
  return first;
}

void Daemon::RingTimer() {
  rings_at_ = {machine_.now, rings_at_.first == machine_.now ? rings_at_.second + 1 : 0};
  Expect(rings_at_.second < kMostRingsAtOnce, "the daemon spins on a timer");
  FakeTimer& timer = **std::ranges::find(timers_, next_timer(), &FakeTimer::due);
  timer.due.reset();
  std::function(timer.handler)();
  Check();
}

void Daemon::SetPressure(bool high) {
  const Usage others{.memory = high ? kMemoryLimit / 4 * 3 : 0};
  quota_.Update(std::exchange(others_, others), others);
}

void Daemon::Suspend() {
  if (job_ != nullptr) job_->Suspend();
  if (machine_.disk.has_unsynced()) machine_.disk.Sync();
}

const Job* Daemon::job() const {
  return job_ != nullptr && job_->running() ? &job_->job() : nullptr;
}

void Daemon::Check() const {
  if (job() != nullptr) job()->CheckInvariants();
}

}  // namespace lull::sim
