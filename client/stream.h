// A member's gRPC stream, driven by whichever thread calls it.
#pragma once

#include <memory>
#include <string_view>

#include "deadline.h"
#include "lull/v1/member.pb.h"
#include "wire/fd.h"

namespace grpc {
class Channel;
}

namespace lull {

// A channel over a connected socket, which it takes over.
std::shared_ptr<grpc::Channel> ChannelOver(Fd socket);

class Stream {
 public:
  explicit Stream(Fd socket);
  ~Stream();

  // Returns once the bytes of a v1::Request are in the socket. That does not mean that they
  // arrived: only a reply does.
  void Send(std::string_view request);
  // The same in two steps, of which the second gives false at its deadline.
  void BeginSending(std::string_view request);
  bool AwaitSent(Deadline deadline);

  // Sleeps until the next reply. False means that the stream is broken.
  bool Receive(v1::Reply& reply);

  // Sleeps until Receive would not, or gives false at the deadline.
  bool AwaitReadable(Deadline deadline);

  // True if Receive would not sleep, as far as was seen while sending.
  bool readable() const;

  // Reports POLLRDHUP once the broker has gone. It lives as long as the stream.
  int socket() const;

  // Breaks the stream. It alone may be called while another thread is in Receive.
  void Cancel();

 private:
  struct Call;
  std::unique_ptr<Call> call_;
};

}  // namespace lull
