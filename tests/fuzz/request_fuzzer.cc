// Feeds a named job whatever bytes members could send, with deaths, restarts and new launches in
// between. An input is a list of steps: a byte for who and what, a byte for the size, a
// v1::Request.
#include <fuzzer/FuzzedDataProvider.h>

#include "core/job.h"
#include "core/report.h"

namespace lull {
namespace {

constexpr int kMembers = 4;
constexpr JobSettings kSettings{.max_task_size = 64, .queues_kept = 1};

class Daemon {
 public:
  Daemon() { Launch(); }

  void Step(uint8_t choice, const std::string& bytes) {
    const int who = choice % kMembers;
    const int what = choice / kMembers;
    v1::Request request;
    if (!request.ParseFromString(bytes)) return;
    if (what == 0) {
      job_->Lose(now_, members_[who], effects_);
    } else if (what == 1) {
      job_->Expire(now_ += std::chrono::seconds(3), effects_);
    } else if (what == 2) {
      Restart();
    } else if (what == 3) {
      effects_.store = job_->Snapshot();
    } else if (what == 7) {
      job_->Interrupt(now_, members_[who], effects_);
    } else if (what == 8) {
      job_->GiveUp(now_, members_[who], effects_);
    } else if (what == 9) {
      v1::Join join;
      join.set_nonce(nonces_[who]);
      join.set_returning(true);
      Admit(who, join);
    } else if (what == 4 && job_->ledger().owners_present() == 0) {
      Launch();
    } else if (what == 5) {
      Admit(who, request.join());
    } else {
      UseRealIds(request);
      job_->pressure().high = what == 6;
      job_->Apply(now_, members_[who], request, effects_);
    }
    for (const Delivery& delivery : std::exchange(effects_.send, {})) {
      std::ranges::copy(delivery.reply.tasks().ids(), std::back_inserter(ids_));
    }
    Report(*job_, now_);
    job_->CheckInvariants();
  }

 private:
  void Archive() {
    auto additions = job_->TakeArchive();
    kept_.Append(additions.kept);
    retries_.Append(additions.retries);
  }

  void Launch() {
    v1::Header header;
    header.set_id(1);
    header.set_name("fuzz");
    header.set_ranks(kMembers - 1);
    Archive();
    Rows history = kept_;
    history.Append(std::exchange(retries_, {}));
    job_->Launch(now_, header, history, effects_);
    effects_.store = job_->Snapshot();
    for (int who = 0; who < kMembers; ++who) {
      v1::Join join;
      who < kMembers - 1 ? join.mutable_rank()->set_rank(who) : join.set_guest(true);
      join.set_nonce(nonces_[who] = ++last_nonce_);
      Admit(who, join);
    }
  }

  void Admit(int who, const v1::Join& join) try {
    v1::Arrival arrival;
    arrival.set_relayed(true);
    members_[who] = job_->Admit(now_, join, arrival, effects_).ticket().member();
  } catch (const Fault&) {
    return;
  }

  void Restart() {
    Archive();
    job_.emplace(kSettings);
    effects_.store.ForEach([&](v1::Record& record) { job_->Replay(now_, record); });
    job_->Reopen(now_ + std::chrono::seconds(5));
  }

  // A fuzzer cannot guess ids, so small numbers stand for those that were handed out.
  void UseRealIds(v1::Request& request) const {
    const auto replace = [&](auto& ids) {
      for (TaskId& id : ids) {
        if (id % 256 < ids_.size()) id = ids_[id % 256];
      }
    };
    for (v1::Update& update : *request.mutable_updates()) {
      if (update.has_finish()) replace(*update.mutable_finish()->mutable_ids());
    }
    if (request.has_returned()) replace(*request.mutable_returned()->mutable_held());
  }

  std::optional<Job> job_{std::in_place, kSettings};
  Effects effects_;
  Rows kept_;
  Rows retries_;
  Instant now_;
  std::array<MemberId, kMembers> members_{};
  std::array<uint64_t, kMembers> nonces_{};
  uint64_t last_nonce_ = 0;
  std::vector<TaskId> ids_;
};

}  // namespace
}  // namespace lull

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  google::protobuf::SetLogHandler(nullptr);
  FuzzedDataProvider input(data, size);
  lull::Daemon daemon;
  while (input.remaining_bytes() >= 2) {
    const std::vector<uint8_t> head = input.ConsumeBytes<uint8_t>(2);
    daemon.Step(head[0], input.ConsumeBytesAsString(head[1]));
  }
  return 0;
}
