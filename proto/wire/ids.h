// How tasks and submitters are numbered, so that a client knows a task's id without asking.
//
//   bit 62 set   a submitted task: a hash of its seat and queue, plus its index
//   bit 61 set   a call, numbered from the caller's own range
//   neither      a child, numbered from its submitter's own range
#pragma once

#include <cstdint>
#include <string_view>

namespace lull {

using TaskId = uint64_t;
using MemberId = uint32_t;  // from 1 to kLastMember, in order of arrival, and round again

// A submitter: the rank in the low half and the clone number above it, or a guest's member id.
using SeatId = uint64_t;
inline constexpr SeatId kGuestSeat = SeatId{1} << 63;
inline constexpr uint32_t kMaxClones = (1U << 31) - 1;

constexpr bool IsGuest(SeatId seat) { return (seat & kGuestSeat) != 0; }
constexpr uint32_t RankOf(SeatId seat) { return static_cast<uint32_t>(seat); }
constexpr uint32_t CloneOf(SeatId seat) { return (seat & ~kGuestSeat) >> 32; }
constexpr SeatId CloneSeat(SeatId of, uint32_t number) { return RankOf(of) | SeatId{number} << 32; }

inline constexpr TaskId kSubmittedBit = TaskId{1} << 62;
inline constexpr TaskId kCallBit = TaskId{1} << 61;
inline constexpr int kOwnRangeBits = 36;

constexpr bool IsCall(TaskId id) { return (id & (kSubmittedBit | kCallBit)) == kCallBit; }

// There are no more ranges than this.
inline constexpr MemberId kLastMember = (kCallBit >> kOwnRangeBits) - 1;

constexpr TaskId OwnRangeOf(MemberId member) {
  return (TaskId{member} << kOwnRangeBits) % kCallBit + 1;
}

// A busy caller uses up its range in days, and then starts it again. That happens well before the
// end, so that the ids of one task's children can always ascend.
constexpr TaskId WithinOwnRange(TaskId range, TaskId next) {
  return next - range < (TaskId{15} << (kOwnRangeBits - 4)) ? next : range;
}

// The id of the task with index 0. It is the same in every launch, and journals depend on it.
constexpr TaskId FirstIdOf(SeatId seat, std::string_view queue) {
  constexpr auto kMix = [](uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
  };
  uint64_t hash = kMix(seat + 1);
  for (const char byte : queue) hash = kMix(hash + static_cast<uint8_t>(byte));
  return kSubmittedBit | hash >> 3;
}

}  // namespace lull
