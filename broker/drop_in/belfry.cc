#include "drop_in/belfry.h"

namespace lull {
namespace {

using namespace std::chrono_literals;

// Shorter than a survey's usual time, so that a node that asks us gets what we have.
constexpr auto kTimeToAnswer = 1s;

// News of sleepers goes to every node, and each may then ring each sleeper. So the larger the job,
// the less often it goes out, and the longer a rank naps lightly before it is heard.
constexpr auto kRestPerNode = 200us;
constexpr auto kRestPerNodeAndRank = 50ns;

}  // namespace

class Belfry::Node final : private Trunk::Owner {
 public:
  Node(Belfry& belfry, std::unique_ptr<Trunk> trunk) : belfry_(belfry), trunk_(std::move(trunk)) {
    trunk_->HandTo(*this);
  }

  void Send(const v1::Frame& frame) { trunk_->Send(frame); }
  void Ask(const std::shared_ptr<Survey>& survey, Inquiries::Use use) {
    Send(inquiries_.Add(survey, std::move(use)));
  }

 private:
  void OnFrame(v1::Frame& frame) override {
    if (frame.has_status()) return inquiries_.Answer(*frame.mutable_status());
    if (frame.has_status_wanted()) return AnswerInquiry();
    if (!frame.bells().here().empty()) belfry_.Locate(frame.bells(), this);
    belfry_.Hear(frame.bells());
  }

  void AnswerInquiry() {
    belfry_.AddTo(std::make_shared<Survey>(belfry_.facilities_.reactor, kTimeToAnswer,
                                           [asker = std::weak_ptr(trunk_)](v1::StatusReply reply) {
                                             v1::Frame frame;
                                             *frame.mutable_status() =
                                                 std::move(*reply.mutable_jobs(0));
                                             if (const auto trunk = asker.lock())
                                               trunk->Send(frame);
                                           }));
  }

  void OnBreak(Trunk& /*trunk*/, const std::string& /*why*/) override { belfry_.Forget(*this); }

  Belfry& belfry_;
  std::shared_ptr<Trunk> trunk_;
  Inquiries inquiries_;
};

Belfry::Belfry(Facilities& facilities, v1::Home home, MappedBoard& board,
               std::function<v1::JobStatus()> own_status)
    : facilities_(facilities),
      board_(board),
      own_status_(std::move(own_status)),
      spread_(facilities.reactor, [this] { Spread(); }),
      gate_(facilities, std::move(home), [this](std::unique_ptr<Trunk> trunk) {
        nodes_.emplace_back(*this, std::move(trunk));
      }) {
  Locate(board.Introduction(), nullptr);
}

Belfry::~Belfry() = default;

void Belfry::Locate(const v1::Bells& introduction, Node* node) {
  for (const uint32_t rank : introduction.here()) {
    if (rank < board_.shape().ranks) node_of_[rank] = node;
  }
  RingAll();  // since the newcomer does not know that they sleep
}

void Belfry::Forget(Node& node) {
  if (absl::erase_if(node_of_, [&](const auto& entry) { return entry.second == &node; }) > 0) {
    RingAll();
  }
  nodes_.remove_if([&](const Node& any) { return &any == &node; });
}

void Belfry::Hear(const v1::Bells& news) {
  const auto note = [this](const auto& ranks, auto& set) {
    for (const uint32_t rank : ranks) {
      if (rank < board_.shape().ranks) set.insert(rank);
    }
  };
  note(news.asleep(), dozing_);
  note(news.owed(), owed_);
  Ring(news.rung());
  Spread();
}

void Belfry::Ring(const google::protobuf::RepeatedField<uint32_t>& ranks) {
  absl::flat_hash_map<Node*, v1::Frame> frames;
  for (const uint32_t rank : ranks) {
    const auto node = node_of_.find(rank);
    if (asleep_.erase(rank) == 0 || node == node_of_.end()) continue;
    frames[node->second].mutable_bells()->add_rung(rank);
  }
  for (const auto& [node, frame] : frames) {
    node != nullptr ? node->Send(frame) : board_.Apply(frame.bells());
  }
}

void Belfry::RingAll() { Ring({asleep_.begin(), asleep_.end()}); }

void Belfry::Spread() {
  // A rank must not sleep deeply while any other is unable to ring it.
  if (dozing_.empty() || node_of_.size() < board_.shape().ranks) return;
  if (Now() < next_spread_) return spread_.RingBy(next_spread_);
  next_spread_ = Now() + static_cast<int64_t>(nodes_.size()) *
                             (kRestPerNode + board_.shape().ranks * kRestPerNodeAndRank);
  v1::Frame frame;
  frame.mutable_bells()->mutable_asleep()->Add(dozing_.begin(), dozing_.end());
  frame.mutable_bells()->mutable_owed()->Add(owed_.begin(), owed_.end());
  asleep_.merge(std::exchange(dozing_, {}));
  owed_.clear();
  for (Node& node : nodes_) node.Send(frame);
  board_.Apply(frame.bells());
}

void Belfry::AddTo(const std::shared_ptr<Survey>& survey) {
  v1::JobStatus* status = survey->reply().add_jobs();
  *status = own_status_();
  for (Node& node : nodes_) {
    node.Ask(survey, [status](v1::JobStatus& part) {
      status->mutable_members()->MergeFrom(part.members());
    });
  }
}

}  // namespace lull
