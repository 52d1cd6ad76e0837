#include "drop_in/mapped_board.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "reactor.h"
#include "wire/fault.h"
#include "wire/text.h"

namespace lull {
namespace {

constexpr uint32_t kMaxStride = 1 << 20;

// A file that could shrink, or that has huge pages, could make the daemon fault.
void* Map(const Fd& file, BoardShape shape) {
  struct stat status {};
  struct statfs system {};
  const int seals = fcntl(*file, F_GET_SEALS);
  if (shape.ranks > BoardShape::kMaxRanks || shape.berths > BoardShape::kMaxBerths ||
      shape.berths == 0 || shape.berths > shape.ranks || shape.stride < sizeof(Berth) ||
      shape.stride > kMaxStride || shape.stride % alignof(Berth) != 0 || seals < 0 ||
      (seals & F_SEAL_SHRINK) == 0 || fstatfs(*file, &system) != 0 ||
      system.f_type != TMPFS_MAGIC || fstat(*file, &status) != 0 ||
      static_cast<size_t>(status.st_size) < shape.bytes()) {
    throw Fault(v1::CODE_INVALID, "a drop-in's memory is not as it says");
  }
  void* memory = mmap(nullptr, shape.bytes(), PROT_READ | PROT_WRITE, MAP_SHARED, *file, 0);
  Checked(memory == MAP_FAILED ? -1 : 0, "map a drop-in's memory");
  return memory;
}

std::string Party(int32_t rank) {
  return rank >= 0 ? std::to_string(rank) : rank == Errand::kAny ? "any rank" : "another node";
}

std::string DescribeCall(const Berth& berth) {
  const auto name = berth.call;
  const Errand errand = berth.errand;
  std::string text = Printable({name.data(), strnlen(name.data(), name.size())});
  if (errand.to != Errand::kNone) text += " to " + Party(errand.to);
  if (errand.from != Errand::kNone) text += " from " + Party(errand.from);
  if (errand.tag >= 0) text += fmt::format(", tag {}", errand.tag);
  if (errand.tag == Errand::kAny) text += ", any tag";
  return text;
}

}  // namespace

MappedBoard::MappedBoard(const Fd& file, BoardShape shape)
    : memory_(Map(file, shape)), board_(memory_, shape) {
  for (uint32_t at = 0; at < shape.berths; ++at) {
    if (const uint32_t rank = board_[at].rank; rank < shape.ranks) berth_of_[rank] = at;
  }
}

MappedBoard::~MappedBoard() { munmap(memory_, shape().bytes()); }

v1::Bells MappedBoard::Introduction() const {
  v1::Bells bells;
  for (const auto& [rank, berth] : berth_of_) bells.add_here(rank);
  return bells;
}

v1::Bells MappedBoard::TakeNews() {
  v1::Bells news;
  // In this order, so that no sleeper's news goes out without what it owes.
  board_.dozing.RemoveEach([&](uint32_t rank) { news.add_asleep(rank); });
  board_.owing.RemoveEach([&](uint32_t rank) { news.add_owed(rank); });
  board_.rung.RemoveEach([&](uint32_t rank) { news.add_rung(rank); });
  return news;
}

void MappedBoard::Apply(const v1::Bells& news) {
  for (const uint32_t rank : news.asleep()) {
    if (rank < shape().ranks) board_.asleep.Add(rank);
  }
  for (const uint32_t rank : news.owed()) {
    if (Has(rank)) board_.owed.Add(rank);
  }
  for (const uint32_t rank : news.rung()) {
    if (!Has(rank)) continue;
    board_.asleep.Remove(rank);
    board_[berth_of_.at(rank)].bell.Ring();
  }
}

void MappedBoard::Reset() {
  board_.asleep.RemoveEach([](uint32_t) {});
  for (const auto& [rank, berth] : berth_of_) board_[berth].bell.Ring();
}

v1::MemberStatus MappedBoard::Describe(uint32_t berth) const {
  v1::MemberStatus status;
  status.set_rank(static_cast<int32_t>(board_[berth].rank));
  status.set_name(fmt::format("rank {}", status.rank()));
  const int64_t since = board_[berth].since;
  const std::string call = DescribeCall(board_[berth]);
  if (since <= 0 || since != board_[berth].since) {
    status.set_activity(v1::MemberStatus::NOT_WAITING);
    return status;
  }
  status.set_activity(v1::MemberStatus::WAITING_IN_MPI);
  status.set_mpi_call(call);
  status.set_for_seconds(std::max(SecondsBetween(Instant(Instant::duration(since)), Now()), 0.0));
  return status;
}

}  // namespace lull
