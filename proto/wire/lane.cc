#include "wire/lane.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "wire/fault.h"

namespace lull {
namespace {

// A long message is published in pieces, so that the reader can start on it.
constexpr uint32_t kPiece = Ring::kCapacity / 4;

}  // namespace

void Unmap::operator()(LaneMemory* memory) const { munmap(memory, sizeof *memory); }

Fd CreateLaneFile() {
  Fd file(Checked(memfd_create("lull-lane", MFD_CLOEXEC | MFD_ALLOW_SEALING), "create a lane"));
  Checked(ftruncate(*file, sizeof(LaneMemory)), "size a lane");
  // A member that could shrink it could make the broker fault.
  Checked(fcntl(*file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL), "seal a lane");
  return file;
}

MappedLane MapLane(const Fd& file) {
  void* memory = mmap(nullptr, sizeof(LaneMemory), PROT_READ | PROT_WRITE, MAP_SHARED, *file, 0);
  Checked(memory == MAP_FAILED ? -1 : 0, "map a lane");
  return MappedLane(static_cast<LaneMemory*>(memory));
}

bool RingWriter::Advance() {
  // The reader's count lies in its cache, so it is fetched only when the old one will not do.
  if (Ring::kCapacity - (written_ - read_) < head_.size() + body_.size()) {
    const uint32_t read = ring_.read.load(std::memory_order_acquire);
    if (written_ - read <= Ring::kCapacity) read_ = read;
  }
  uint32_t room = std::min(Ring::kCapacity - (written_ - read_), kPiece);
  if (room == 0) return false;
  Copy(head_, room);
  Copy(body_, room);
  ring_.written.store(written_, std::memory_order_release);
  return true;
}

void RingWriter::Copy(std::string_view& from, uint32_t& room) {
  while (!from.empty() && room > 0) {
    const uint32_t at = written_ % Ring::kCapacity;
    const auto count =
        static_cast<uint32_t>(from.copy(&ring_.bytes[at], std::min(room, Ring::kCapacity - at)));
    from.remove_prefix(count);
    written_ += count;
    room -= count;
  }
}

bool RingReader::Advance() {
  if (std::exchange(whole_, false)) buffer_.clear();
  uint32_t available = ring_.written.load(std::memory_order_acquire) - read_;
  if (available > Ring::kCapacity) {
    throw Fault(v1::CODE_INVALID, "the lane's memory was overwritten");
  }
  if (uint32_t size = 0; Fill(sizeof size, available)) {
    std::memcpy(&size, buffer_.data(), sizeof size);
    if (size > max_size_) {
      throw Fault(v1::CODE_INVALID, "the lane holds a message of {} bytes", size);
    }
    if (buffer_.capacity() < sizeof size + size) buffer_.reserve(sizeof size + size);
    whole_ = Fill(sizeof size + size, available);
  }
  ring_.read.store(read_, std::memory_order_release);
  return whole_;
}

bool RingReader::Fill(size_t wanted, uint32_t& available) {
  while (buffer_.size() < wanted && available > 0) {
    const uint32_t at = read_ % Ring::kCapacity;
    const auto count = static_cast<uint32_t>(
        std::min<size_t>({wanted - buffer_.size(), available, Ring::kCapacity - at}));
    buffer_.append(&ring_.bytes[at], count);
    read_ += count;
    available -= count;
  }
  return buffer_.size() >= wanted;
}

void RingReader::Trim() {
  if (!whole_ || buffer_.capacity() <= Ring::kCapacity) return;
  std::string().swap(buffer_);
  whole_ = false;
}

}  // namespace lull
