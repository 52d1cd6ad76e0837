#include "span/far_members.h"

#include "hosted_job.h"
#include "log.h"
#include "wire/rules.h"
#include "wire/text.h"

namespace lull {
namespace {

// About what a member costs the home. It has no descriptor here, so only memory limits them.
constexpr Usage kFarMember{.memory = 1024};

class FarLink final : public Link {
 public:
  FarLink(Facilities& facilities, uint64_t& count, Trunk& trunk, const v1::Frame& first)
      : Link({.pid = static_cast<pid_t>(first.pid()), .uid = facilities.user}, /*relayed=*/true),
        quota_(facilities.quota),
        count_(++count),
        trunk_(trunk) {
    channel = first.channel();
    quota_.Update({}, kFarMember);
  }
  ~FarLink() override {
    quota_.Update(kFarMember, {});
    --count_;
  }

 private:
  void Send(v1::Reply reply) override {
    if (reply.has_welcome()) {
      v1::Welcome& welcome = *reply.mutable_welcome();
      welcome.set_protocol(std::min(welcome.protocol(), trunk_.peer_protocol()));
    }
    v1::Frame frame;
    frame.set_channel(channel);
    frame.unsafe_arena_set_allocated_reply(&reply);
    trunk_.Send(frame);
    std::ignore = frame.unsafe_arena_release_reply();
  }

  void Disconnect() override {
    v1::Frame frame;
    frame.set_channel(channel);
    frame.set_hang_up(true);
    trunk_.Send(frame);
  }

  Quota& quota_;
  uint64_t& count_;
  Trunk& trunk_;
};

}  // namespace

class FarMembers::Node final : private Trunk::Owner {
 public:
  Node(FarMembers& all, std::unique_ptr<Trunk> trunk) : all_(all), trunk_(std::move(trunk)) {
    trunk_->HandTo(*this);
  }

  void TellOfChange() {
    v1::Frame frame;
    frame.set_changed(true);
    trunk_->Send(frame);
    curious_ = false;
  }

  void Dismiss(const Fault& fault) {
    for (auto& [channel, link] : links_) {
      if (link.job == nullptr) continue;
      all_.job_.Unlink(link);
      link.Tell(fault.AsLastReply());
    }
  }

 private:
  void OnFrame(v1::Frame& frame) override {
    if (frame.has_request()) {
      Receive(links_.try_emplace(frame.channel(), all_.facilities_, all_.links_, *trunk_, frame)
                  .first->second,
              *frame.mutable_request());
    } else if (frame.has_status_wanted()) {
      *frame.mutable_status() = all_.job_.Status().value_or(v1::JobStatus());
      trunk_->Send(frame);
      if (!std::exchange(curious_, true)) all_.curious_.push_back(this);
    } else if (auto closed = links_.extract(frame.channel()); closed && closed.mapped().job) {
      all_.job_.Lose(closed.mapped());
    }
  }

  void Receive(Link& link, v1::Request& request) {
    if (link.job != nullptr) return all_.job_.Receive(link, request);
    if (std::exchange(link.has_asked, true)) return;
    try {
      Check(request.join());
    } catch (const Fault& fault) {
      return link.Tell(fault.AsLastReply());
    }
    all_.job_.Receive(link, request);
  }

  void Check(const v1::Join& join) {
    if (join.has_launch() || join.has_launch_from_1() || join.as_case() == v1::Join::AS_NOT_SET) {
      throw Fault(v1::CODE_INVALID, "a launch starts on its job's home");
    }
    if (!join.returning() && links_.size() == 1) all_.facilities_.quota.CheckLink(/*counted=*/true);
    if (!host_.empty()) return;
    host_ = Printable(join.host().substr(0, kMaxNameSize));
    if (join.returning()) Log("job {:016x}: {} is back", all_.job_.id(), host_);
  }

  void OnBreak(Trunk& /*trunk*/, const std::string& why) override {
    if (!links_.empty()) Log("job {:016x}: lost {}: {}", all_.job_.id(), host_, why);
    for (auto& [channel, link] : links_) {
      if (link.job != nullptr) all_.job_.Mislay(link);
    }
    std::erase(all_.curious_, this);
    all_.nodes_.remove_if([this](const Node& node) { return &node == this; });
  }

  FarMembers& all_;
  std::unique_ptr<Trunk> trunk_;
  absl::node_hash_map<uint32_t, FarLink> links_;
  std::string host_;
  bool curious_ = false;
};

FarMembers::FarMembers(Facilities& facilities, v1::Home home, HostedJob& job)
    : facilities_(facilities),
      job_(job),
      gate_(facilities, std::move(home), [this](std::unique_ptr<Trunk> trunk) {
        nodes_.emplace_back(*this, std::move(trunk));
      }) {}

FarMembers::~FarMembers() = default;

void FarMembers::Dismiss(const Fault& fault) {
  for (Node& node : nodes_) node.Dismiss(fault);
}

void FarMembers::NoteChange() {
  for (Node* node : curious_) node->TellOfChange();
  curious_.clear();
}

}  // namespace lull
