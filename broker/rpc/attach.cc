// The member stream, and the lane that may come to stand in for it.
#include <deque>

#include "rpc/context.h"

namespace lull::rpc {
namespace {

class Stream final : public Link, public Lane::Owner {
 public:
  struct Call {
    grpc::ServerContext context;
    grpc::ServerAsyncReaderWriter<v1::Reply, v1::Request> stream{&context};
    Completion started;
  };

  Stream(Context& context, std::unique_ptr<Call> call)
      : Link(context.peers.Identify(call->context.peer())),
        broker_(context.broker),
        peers_(context.peers),
        lanes_(context.lanes),
        call_(std::move(call)) {
    Read();
  }

  void Send(v1::Reply reply) override {
    // A watcher that does not read needs no second reminder.
    if (closed_ || (outbox_.size() >= kMostUnsent && reply.ByteSizeLong() == 0 && member == 0)) {
      return;
    }
    if (on_lane_ && !reply.last()) return lane_->Send(reply);
    closed_ = reply.last();
    if (closed_ && lane_) lane_->Close();
    outbox_.push_back(std::move(reply));
    if (outbox_.size() == 1) Write();
  }

 private:
  // A member that asks without reading the answers is not read either, so it cannot fill memory.
  static constexpr size_t kMostUnsent = 2;

  static constexpr int kLastTurns = 1000;

  void PassOnUnread() override {
    for (int turn = 0; turn < kLastTurns && lane_ && lane_->Pump();) ++turn;
  }

  // A member that is computing watches only its socket.
  void Disconnect() override {
    peers_.HangUp(call_->context.peer());
    Break();
  }

  void OnLaneRequest(v1::Request& request) override {
    on_lane_ = true;
    broker_.Receive(*this, request);
  }

  void OnLaneGarbled(const Fault& fault) override {
    broker_.Lose(*this);
    Tell(fault.AsLastReply());
  }

  void Read() {
    reading_ = true;
    call_->stream.Read(&request_, &on_read_);
  }

  void Write() {
    if (outbox_.front().last()) {
      call_->stream.WriteAndFinish(outbox_.front(), {}, grpc::Status::OK, &on_written_);
    } else {
      call_->stream.Write(outbox_.front(), &on_written_);
    }
  }

  void OnRead(bool ok) {
    reading_ = false;
    if (!ok) {
      Drain();
      Break();
    } else if (!closed_) {
      if (!has_asked && request_.join().nonce() != 0) {
        lane_.emplace(lanes_, *this, peer().uid, request_.join().nonce());
      }
      on_lane_ = false;
      broker_.Receive(*this, request_);
      request_ = {};
    }
    Continue();
  }

  void OnWritten(bool ok) {
    outbox_.pop_front();
    if (!ok) {
      outbox_.clear();
      Break();
    }
    if (!outbox_.empty()) Write();
    Continue();
  }

  void Break() {
    if (std::exchange(closed_, true)) return;
    if (lane_) lane_->Close();
    call_->context.TryCancel();
    broker_.Lose(*this);
  }

  void Continue() {
    if (reading_) return;
    if (!closed_ && outbox_.size() < kMostUnsent) return Read();
    if (closed_ && outbox_.empty()) delete this;
  }

  Broker& broker_;
  Peers& peers_;
  Lanes& lanes_;
  std::optional<Lane> lane_;
  bool on_lane_ = false;  // where the last request came from
  std::unique_ptr<Call> call_;
  v1::Request request_;
  std::deque<v1::Reply> outbox_;  // the first is being written
  bool reading_ = false;
  bool closed_ = false;
  Completion on_read_ = [this](bool ok) { OnRead(ok); };
  Completion on_written_ = [this](bool ok) { OnWritten(ok); };
};

}  // namespace

void ServeAttach(Context& context) {
  auto* call = new Stream::Call;
  call->started = [&context, call](bool ok) {
    std::unique_ptr<Stream::Call> owned(call);
    if (!ok) return;
    ServeAttach(context);
    new Stream(context, std::move(owned));
  };
  context.service.RequestAttach(&call->context, &call->stream, context.queue.get(),
                                context.queue.get(), &call->started);
}

}  // namespace lull::rpc
