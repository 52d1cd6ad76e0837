// The member stream as unary calls, for simple clients.
#include <map>

#include "rpc/context.h"

namespace lull::rpc {
namespace {

class Exchange;
class UnaryLink;

// The members that speak this way, by user, job and member.
using LinkKey = std::tuple<uid_t, uint64_t, MemberId>;
using Links = std::map<LinkKey, std::shared_ptr<UnaryLink>>;

LinkKey KeyOf(uid_t user, const v1::Ticket& ticket) {
  return {user, ticket.job(), ticket.member()};
}

// Lasts from one call to the next.
class UnaryLink final : public Link, public std::enable_shared_from_this<UnaryLink> {
 public:
  UnaryLink(ucred peer, const std::shared_ptr<Links>& links) : Link(peer), links_(links) {}

  void Send(v1::Reply reply) override;
  void Unlist() {
    if (const auto links = links_.lock()) links->erase(key_);
  }

  Exchange* call = nullptr;  // the one that waits for a reply

 private:
  std::weak_ptr<Links> links_;
  LinkKey key_;
};

class Exchange {
 public:
  Exchange(Context& context, std::shared_ptr<Links> links)
      : context_(context), links_(std::move(links)) {
    call_.AsyncNotifyWhenDone(&on_done_);
    context.service.RequestExchange(&call_, &request_, &responder_, context.queue.get(),
                                    context.queue.get(), &on_started_);
  }

  void Answer(const v1::Reply& reply) {
    ++tags_out_;
    responder_.Finish(reply, grpc::Status::OK, &on_finished_);
  }

 private:
  void OnStarted(bool ok) {
    if (!ok) return delete this;  // gRPC never says "done" of a call that never started
    new Exchange(context_, links_);
    if (!cancelled_) Start();
    Release();
  }

  void Start() {
    const ucred peer = context_.peers.Identify(call_.peer());
    if (request_.join().has_watch() || request_.join().has_inspect()) {
      return Answer(
          Fault(v1::CODE_INVALID, "to watch or inspect needs a stream; use Attach").AsReply());
    }
    if (!request_.has_ticket()) {
      link_ = std::make_shared<UnaryLink>(peer, links_);
    } else if (const auto found = links_->find(KeyOf(peer.uid, request_.ticket()));
               found == links_->end()) {
      return Answer(Fault(v1::CODE_NO_JOB, "this ticket names no member; join again").AsReply());
    } else if (found->second->call != nullptr) {
      return Answer(Fault(v1::CODE_BUSY, "this member is already waiting; give each thread its own")
                        .AsReply());
    } else {
      link_ = found->second;
    }
    link_->call = this;
    if (request_.wait_case() == v1::Request::WAIT_NOT_SET) request_.set_sync(true);
    context_.broker.Receive(*link_, request_);
  }

  void OnDone() {
    cancelled_ = call_.IsCancelled();
    // Its reply, which may carry a task, might never arrive.
    if (cancelled_ && link_ != nullptr) {
      if (link_->call == this) link_->call = nullptr;
      context_.broker.Lose(*link_);
      link_->Tell(
          Fault(v1::CODE_DIED, "an earlier call of this member was cancelled").AsLastReply());
    }
    Release();
  }

  void Release() {
    if (--tags_out_ == 0) delete this;
  }

  Context& context_;
  std::shared_ptr<Links> links_;
  grpc::ServerContext call_;
  v1::Request request_;
  grpc::ServerAsyncResponseWriter<v1::Reply> responder_{&call_};
  std::shared_ptr<UnaryLink> link_;
  int tags_out_ = 2;
  bool cancelled_ = false;
  Completion on_started_ = [this](bool ok) { OnStarted(ok); };
  Completion on_done_ = [this](bool) { OnDone(); };
  Completion on_finished_ = [this](bool) { Release(); };
};

void UnaryLink::Send(v1::Reply reply) {
  if (call != nullptr) std::exchange(call, nullptr)->Answer(reply);
  if (reply.last()) {
    Unlist();
  } else if (reply.has_welcome()) {
    key_ = KeyOf(peer().uid, reply.welcome().ticket());
    (*links_.lock())[key_] = shared_from_this();
  }
}

}  // namespace

void ServeExchange(Context& context) { new Exchange(context, std::make_shared<Links>()); }

}  // namespace lull::rpc
