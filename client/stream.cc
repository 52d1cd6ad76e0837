#include "stream.h"

#include <fcntl.h>
#include <grpcpp/create_channel_posix.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/impl/codegen/proto_utils.h>

#include "fork.h"
#include "signals_blocked.h"
#include "wire/channel_settings.h"
#include "wire/fault.h"
#include "wire/grpc_threads.h"

namespace lull {

std::shared_ptr<grpc::Channel> ChannelOver(Fd socket) {
  NoteUseOfGrpc();
  const SignalsBlocked blocked;
  // gRPC's start and shutdown are slow and not safe to overlap, so it stays up. Most of its threads
  // end with the last channel, so we keep one that leads nowhere.
  [[maybe_unused]] static const grpc_channel* const keeps_threads = [] {
    CheckRoomForGrpcThreads();
    grpc_init();
    return grpc_lame_client_channel_create("none", GRPC_STATUS_UNAVAILABLE, "unused");
  }();
  grpc::ChannelArguments arguments;
  for (const auto& [name, value] : kChannelSettings) arguments.SetInt(name, value);
  arguments.SetMaxReceiveMessageSize(-1);
  fcntl(*socket, F_SETFL, O_NONBLOCK);
  return grpc::CreateCustomInsecureChannelFromFd("lulld", socket.Release(), arguments);
}

// One read is always outstanding, so that a refusal is noticed in passing. The flags are the tags.
struct Stream::Call {
  explicit Call(Fd socket)
      : own_socket(Checked(fcntl(*socket, F_DUPFD_CLOEXEC, 0), "copy a socket")),
        stub(ChannelOver(std::move(socket))) {}

  void Await(const bool& pending, Deadline until = kNever) {
    const gpr_timespec deadline =
        until == kNever
            ? gpr_inf_future(GPR_CLOCK_MONOTONIC)
            : gpr_time_add(gpr_now(GPR_CLOCK_MONOTONIC),
                           gpr_time_from_nanos((until - Clock::now()).count(), GPR_TIMESPAN));
    void* tag = nullptr;
    bool ok = false;
    while (pending && queue.AsyncNext(&tag, &ok, deadline) == grpc::CompletionQueue::GOT_EVENT) {
      *static_cast<bool*>(tag) = false;
      if (!ok) (tag == &reading ? read_failed : write_failed) = true;
    }
  }

  void Read() {
    reading = true;
    stream->Read(&received, &reading);
  }

  Fd own_socket;  // gRPC closes its copy when it pleases
  grpc::GenericStub stub;
  grpc::CompletionQueue queue;
  grpc::ClientContext context;
  std::unique_ptr<grpc::GenericClientAsyncReaderWriter> stream;
  grpc::ByteBuffer received;
  bool reading = false;
  bool writing = false;
  bool read_failed = false;
  bool write_failed = false;
};

Stream::Stream(Fd socket) : call_(std::make_unique<Call>(std::move(socket))) {
  call_->stream = call_->stub.PrepareCall(&call_->context, "/lull.v1.Broker/Attach", &call_->queue);
  call_->writing = true;
  call_->stream->StartCall(&call_->writing);
  call_->Await(call_->writing);
  call_->Read();
}

Stream::~Stream() {
  call_->context.TryCancel();
  call_->Await(call_->reading);
  call_->Await(call_->writing);
  grpc::Status status;
  call_->writing = true;
  call_->stream->Finish(&status, &call_->writing);
  call_->Await(call_->writing);
}

void Stream::Send(std::string_view request) {
  BeginSending(request);
  AwaitSent(kNever);
}

void Stream::BeginSending(std::string_view request) {
  if (call_->write_failed) return;
  const grpc::Slice slice(request.data(), request.size());
  call_->writing = true;
  call_->stream->Write(grpc::ByteBuffer(&slice, 1), &call_->writing);
}

// Left unfinished, a write would sit out the caller's whole computation.
bool Stream::AwaitSent(Deadline deadline) {
  call_->Await(call_->writing, deadline);
  return !call_->writing;
}

bool Stream::Receive(v1::Reply& reply) {
  call_->Await(call_->reading);
  if (call_->read_failed ||
      !grpc::SerializationTraits<v1::Reply>::Deserialize(&call_->received, &reply).ok()) {
    call_->read_failed = true;
    return false;
  }
  call_->Read();
  return true;
}

bool Stream::AwaitReadable(Deadline deadline) {
  call_->Await(call_->reading, deadline);
  return !call_->reading;
}

int Stream::socket() const { return *call_->own_socket; }

void Stream::Cancel() { call_->context.TryCancel(); }

bool Stream::readable() const { return !call_->reading || call_->write_failed; }

}  // namespace lull
