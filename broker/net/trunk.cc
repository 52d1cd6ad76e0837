#include "net/trunk.h"

#include <endian.h>
#include <openssl/err.h>
#include <sys/socket.h>

#include "wire/protocol.h"
#include "wire/rules.h"
#include "wire/scratch.h"

namespace lull {
namespace {

using FrameSize = uint32_t;

constexpr size_t kRecordBytes = 16 << 10;  // the most that TLS puts in one
constexpr size_t kBytesPerTurn = 1 << 20;  // so that one peer cannot starve the others
// One key is good for about 2^24 records, and OpenSSL does not change it unasked. To do so far
// sooner costs nothing, and then every busy test does it.
constexpr uint64_t kRecordsPerKey = 1 << 12;
constexpr size_t kKeptCapacity = 4 << 20;

// Otherwise each record would be a system call, a packet and a wake-up of its own.
void BufferWrites(SSL* tls) {
  BIO* buffer = BIO_new(BIO_f_buffer());
  BIO_set_write_buffer_size(buffer, 4 * kRecordBytes);
  BIO_up_ref(SSL_get_wbio(tls));
  SSL_set0_wbio(tls, BIO_push(buffer, SSL_get_wbio(tls)));
}

void Consume(std::string& buffer, size_t bytes) {
  buffer.erase(0, bytes);
  if (buffer.empty() && buffer.capacity() > kKeptCapacity) buffer.shrink_to_fit();
}

}  // namespace

Trunk::Trunk(Facilities& facilities, Tls tls, Fd socket, Owner& owner)
    : facilities_(facilities),
      tls_(std::move(tls)),
      owner_(&owner),
      watch_(
          facilities.reactor, std::move(socket), [this] { OnEvent(); }, Watch::kOnEitherEdge) {}

Trunk::~Trunk() {
  Flush();
  *self_ = nullptr;
  facilities_.quota.Update(usage_, {});
}

bool Trunk::Stopped(int result) {
  if (result > 0) return false;
  const int system_error = errno;
  const int error = SSL_get_error(tls_.get(), result);
  ERR_clear_error();
  if (error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE) return true;
  failure_ = error == SSL_ERROR_SYSCALL && system_error != 0 ? SystemMessage(system_error)
             : open_                                         ? "the connection was closed"
                     : "what listens there is not this job's home";
  return true;
}

void Trunk::OnEvent() {
  if (!open_ && !Stopped(SSL_do_handshake(tls_.get()))) {
    open_ = true;
    BufferWrites(tls_.get());
    watch_.Repeat();
    v1::Frame hello;
    hello.set_protocol(kProtocol);
    Send(hello);
    return owner_->OnOpen(*this);
  }
  if (open_) {
    // The trunk is counted before its first frame, whether or not that came with the handshake.
    if (usage_.links == 0) Account();
    Flush();
    if (failure_.empty()) Read();
    if (!Dispatch()) return;
    Account();
  }
  if (!failure_.empty()) owner_->OnBreak(*this, std::string(failure_));
}

void Trunk::Read() {
  std::array<char, kRecordBytes> record;
  for (size_t total = 0; total < kBytesPerTurn;) {
    const int size = SSL_read(tls_.get(), record.data(), record.size());
    if (Stopped(size)) return;
    received_.append(record.data(), size);
    total += size;
  }
  watch_.Repeat();
}

bool Trunk::Dispatch() {
  const auto self = self_;
  Scratch<v1::Frame> frame;
  std::string_view rest = received_;
  for (FrameSize size = 0; rest.size() >= sizeof size; rest.remove_prefix(sizeof size + size)) {
    std::memcpy(&size, rest.data(), sizeof size);
    size = le32toh(size);
    if (size <= MaxMessageSize(kLargestTaskLimit) && rest.size() - sizeof size < size) break;
    if (size > MaxMessageSize(kLargestTaskLimit) ||
        !frame.Renew().ParseFromArray(rest.data() + sizeof size, static_cast<int>(size))) {
      failure_ = "the peer sent something that is no frame";
      break;
    }
    if (frame->kind_case() == v1::Frame::KIND_NOT_SET) {
      failure_ = "the peer is a newer lulld, and sent what this one does not know; upgrade it";
      break;
    }
    if (frame->has_protocol()) {
      peer_protocol_ = frame->protocol();
      continue;
    }
    owner_->OnFrame(*frame);
    if (*self == nullptr) return false;
  }
  Consume(received_, received_.size() - rest.size());
  return true;
}

void Trunk::Send(const v1::Frame& frame) {
  if (!failure_.empty()) return;
  const FrameSize size = htole32(static_cast<FrameSize>(frame.ByteSizeLong()));
  unsent_.append(reinterpret_cast<const char*>(&size), sizeof size);
  frame.AppendToString(&unsent_);
  if (std::exchange(flush_due_, true)) return;
  facilities_.reactor.AfterRound([self = self_] {
    Trunk* trunk = *self;
    if (trunk == nullptr) return;
    trunk->flush_due_ = false;
    trunk->Flush();
    trunk->Account();
    // That makes an event, in which the owner is told.
    if (!trunk->failure_.empty()) shutdown(trunk->watch_.fd(), SHUT_RDWR);
  });
}

void Trunk::Flush() {
  while (sent_ < unsent_.size() && failure_.empty()) {
    const int size = SSL_write(tls_.get(), unsent_.data() + sent_,
                               static_cast<int>(std::min(unsent_.size() - sent_, kRecordBytes)));
    if (Stopped(size)) break;
    sent_ += size;
    if (++records_sent_ % kRecordsPerKey == 0) {
      SSL_key_update(tls_.get(), SSL_KEY_UPDATE_NOT_REQUESTED);
    }
  }
  // If this fails for good, so does the next read.
  if (open_) std::ignore = BIO_flush(SSL_get_wbio(tls_.get()));
  if (sent_ >= unsent_.size() / 2) Consume(unsent_, std::exchange(sent_, 0));
}

// Members pace themselves, so only one that breaks the rules can pile up bytes here.
void Trunk::Account() {
  const Usage usage{.memory = received_.size() + unsent_.size(), .links = 1};
  facilities_.quota.Update(std::exchange(usage_, usage), usage);
  if (usage.memory > 0 && facilities_.quota.Overdrawn()) {
    failure_ = "more is in transit than the user's memory limit allows";
  }
}

}  // namespace lull
