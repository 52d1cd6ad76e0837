#include "drop_in/drop_in_job.h"

#include "log.h"
#include "wire/text.h"
#include "wire/whereabouts.h"

namespace lull {
namespace {

using namespace std::chrono_literals;

constexpr Instant::duration kShortestPause = 100ms;
constexpr Instant::duration kLongestPause = 60s;

// The pages that the daemon may touch, and its own tables.
Usage UsageOf(const BoardShape& shape) {
  return {.memory = uint64_t{shape.berths} * 4096 + uint64_t{shape.ranks} * 64};
}

}  // namespace

DropInJob::DropInJob(Facilities& facilities, const BoardHello& first, const Fd& file,
                     std::function<void()> on_gone)
    : facilities_(facilities),
      id_(first.job),
      program_(
          Printable({first.program.data(), strnlen(first.program.data(), first.program.size())})),
      on_gone_(std::move(on_gone)),
      board_(file, first.shape),
      retry_(facilities.reactor, [this] { Connect(); }) {
  if (first.berth >= first.shape.berths || first.home.size > first.home.bytes.size() ||
      !home_.ParseFromArray(first.home.bytes.data(), static_cast<int>(first.home.size))) {
    throw Fault(v1::CODE_INVALID, "a drop-in's hello is malformed");
  }
  facilities_.quota.Update({}, UsageOf(first.shape));
  board_.Reset();
  if (first.wants_home != 0 || first.home.size > 0) Connect();
}

DropInJob::~DropInJob() {
  board_.Reset();
  facilities_.quota.Update({UsageOf(board_.shape()).memory, 0, ranks_.size()}, {});
  facilities_.note_change();
}

void DropInJob::Connect() try {
  if (board_.Has(0)) {
    belfry_.emplace(facilities_, home_, board_, [this] { return OwnStatus(); });
    home_ = belfry_->home();
    return;
  }
  uplink_.emplace(facilities_, home_, std::bind_front(&DropInJob::OnFrame, this),
                  [this](const Fault& /*why*/) { OnLoss(); });
  inquiries_.emplace();
  v1::Frame frame;
  *frame.mutable_bells() = board_.Introduction();
  uplink_->Send(frame);
  PassOnNews();
} catch (const Fault& fault) {
  Log("job {:016x} gets no rings from other nodes: {}", id_, fault.what());
}

void DropInJob::Add(const BoardHello& hello, Fd connection) {
  if (hello.berth >= board_.shape().berths) return;
  if (hello.wants_home != 0) {
    SealedHome sealed;
    if (home_.SerializeToArray(sealed.bytes.data(), sealed.bytes.size())) {
      sealed.size = home_.GetCachedSize();
    }
    send(*connection, &sealed, sizeof sealed, MSG_NOSIGNAL);
  }
  if (!ranks_.contains(hello.berth)) facilities_.quota.Update({}, {.links = 1});
  Rank& rank = ranks_[hello.berth];
  rank.pid = PeerOf(connection).pid;
  rank.connection.emplace(facilities_.reactor, std::move(connection),
                          [this, berth = hello.berth] { OnSignal(berth); });
  PassOnNews();
  facilities_.note_change();
}

void DropInJob::OnSignal(uint32_t berth) {
  std::array<char, 256> signals{};
  const ssize_t count = read(ranks_.at(berth).connection->fd(), signals.data(), signals.size());
  const bool gone = count == 0 || (count < 0 && errno != EAGAIN);
  PassOnNews();
  if (!gone) return;
  ranks_.erase(berth);
  facilities_.quota.Update({.links = 1}, {});
  ranks_.empty() ? CallCopy(on_gone_) : facilities_.note_change();
}

void DropInJob::PassOnNews() {
  if (!belfry_ && !uplink_) return;
  v1::Frame frame;
  *frame.mutable_bells() = board_.TakeNews();
  if (frame.bells().ByteSizeLong() == 0) return;
  belfry_ ? belfry_->Hear(frame.bells()) : uplink_->Send(frame);
}

void DropInJob::OnFrame(v1::Frame& frame) {
  pause_ = {};
  if (frame.has_status()) return inquiries_->Answer(*frame.mutable_status());
  if (frame.has_bells()) return board_.Apply(frame.bells());
  *frame.mutable_status() = OwnStatus();
  uplink_->Send(frame);
}

void DropInJob::OnLoss() {
  uplink_.reset();
  inquiries_.reset();
  board_.Reset();
  pause_ = std::clamp(2 * pause_, kShortestPause, kLongestPause);
  retry_.RingWithin(pause_);
}

v1::JobStatus DropInJob::OwnStatus() const {
  v1::JobStatus status;
  status.set_id(fmt::format("{:016x}", id_));
  status.set_program(program_);
  status.set_ranks(board_.shape().ranks);
  status.set_uid(facilities_.user);
  status.set_age_seconds(SecondsBetween(created_, Now()));
  status.set_home(Printable(home_.host()));
  for (const auto& [berth, rank] : ranks_) {
    v1::MemberStatus& member = *status.add_members() = board_.Describe(berth);
    member.set_host(Printable(HostName()));
    member.set_pid(rank.pid);
  }
  return status;
}

void DropInJob::AddTo(const std::shared_ptr<Survey>& survey) {
  if (belfry_) return belfry_->AddTo(survey);
  v1::JobStatus* status = survey->reply().add_jobs();
  *status = OwnStatus();
  status->set_home_silent(!home_.host().empty());
  if (!uplink_) return;
  uplink_->Send(inquiries_->Add(survey, [status](v1::JobStatus& whole) {
    status->set_home_silent(false);
    *status->mutable_members() = std::move(*whole.mutable_members());
  }));
}

}  // namespace lull
