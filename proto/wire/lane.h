// The lane: shared memory that carries a member's Requests and Replies in place of its gRPC stream.
//
// The member opens a second connection to the broker's socket and sends a LaneHello. The broker
// answers with two bytes, each with a descriptor: a sealed memfd that holds a LaneMemory, and an
// eventfd that wakes it. The stream stays open, and still stands for the membership. A reply
// goes the way that its request came, but the last always takes the stream.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>

#include "wire/bell.h"
#include "wire/fd.h"

namespace lull {

struct LaneHello {
  // No HTTP/2 connection starts like this. The digit is the version of LaneMemory.
  static constexpr std::array<char, 8> kMagic = {'L', 'U', 'L', 'L', 'A', 'N', 'E', '1'};

  std::array<char, 8> magic = kMagic;
  uint64_t nonce = 0;  // of the member's Join
};

// Bytes in one direction. Each message is its size, in four bytes, and then itself.
struct Ring {
  static constexpr uint32_t kCapacity = 1 << 20;

  alignas(128) std::atomic<uint32_t> written;  // both counts wrap around
  alignas(128) std::atomic<uint32_t> read;
  alignas(128) std::array<char, kCapacity> bytes;
};

struct LaneMemory {
  alignas(128) Bell broker_bell;  // rung through the eventfd, since the broker sleeps in epoll
  alignas(128) Bell member_bell;
  std::atomic<uint32_t> member_wants_room;
  std::atomic<int32_t> member_core;  // where it last began to wait
  std::atomic<uint32_t> closed;      // by the broker; the stream may say why
  Ring requests;
  Ring replies;
};

struct Unmap {
  void operator()(LaneMemory* memory) const;
};
using MappedLane = std::unique_ptr<LaneMemory, Unmap>;

// These throw a Fault on failure.
Fd CreateLaneFile();
MappedLane MapLane(const Fd& file);

// The two ends trust nothing in the ring: each keeps its own count, bounds the other's, and works
// on a copy. So whatever is written there can only garble that lane's own messages.

class RingWriter {
 public:
  explicit RingWriter(Ring& ring) : ring_(ring) {}

  // Starts a message, which must stay alive until `busy()` is false.
  void Begin(std::string_view message) {
    size_ = static_cast<uint32_t>(message.size());
    head_ = {reinterpret_cast<const char*>(&size_), sizeof size_};
    body_ = message;
  }
  bool busy() const { return !head_.empty() || !body_.empty(); }

  // Writes some of what fits. False if nothing did.
  bool Advance();

 private:
  void Copy(std::string_view& from, uint32_t& room);

  Ring& ring_;
  uint32_t written_ = 0;
  uint32_t read_ = 0;  // as last seen
  uint32_t size_ = 0;
  std::string_view head_;
  std::string_view body_;
};

class RingReader {
 public:
  RingReader(Ring& ring, uint64_t max_size) : ring_(ring), max_size_(max_size) {}

  bool HasBytes() const { return ring_.written.load(std::memory_order_acquire) != read_; }

  // Reads what there is of the next message. True once it is whole. Throws a Fault for nonsense.
  bool Advance();

  // Valid until the next Advance.
  std::string_view message() const { return std::string_view(buffer_).substr(sizeof(uint32_t)); }

  // Gives back the memory of a large message.
  void Trim();

 private:
  bool Fill(size_t wanted, uint32_t& available);

  Ring& ring_;
  uint64_t max_size_;
  uint32_t read_ = 0;
  bool whole_ = false;
  std::string buffer_;
};

}  // namespace lull
