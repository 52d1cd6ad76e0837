#include "transfers.h"

#include <map>
#include <mutex>
#include <utility>

namespace lull::wait {
namespace {

using namespace std::chrono_literals;

struct Unseen {
  std::mutex mutex;
  std::map<SlotId, std::pair<int64_t, Transfer>> largest;  // by receiver
  std::atomic<Duration> credit{};
  Clock::time_point last_spin;
};

Unseen& UnseenSends() {
  static Unseen& unseen = *new Unseen;
  return unseen;
}

// Those to other nodes, which the node's memory has no place for.
struct FarSends {
  std::mutex mutex;
  std::map<SlotId, int64_t> bytes;  // plus one for each, by receiver
};

FarSends& OpenFarSends() {
  static FarSends& sends = *new FarSends;
  return sends;
}

template <class Visit>
void ForEachFarSend(Visit visit) {
  if (!process.spans_nodes) return;
  const std::lock_guard lock(OpenFarSends().mutex);
  for (const auto& [receiver, bytes] : OpenFarSends().bytes) visit(receiver, bytes);
}

int64_t OwedBetween(SlotId other) {
  return node.Owed(node.self(), other).load(std::memory_order_relaxed) +
         node.Owed(other, node.self()).load(std::memory_order_relaxed);
}

}  // namespace

int64_t Bytes(int64_t count, MPI_Datatype type) {
  MPI_Count size = 0;
  if (count > 0 && type != MPI_DATATYPE_NULL && type != MPI_Datatype{}) {
    PMPI_Type_size_x(type, &size);
  }
  return size > 0 ? count * size : 0;
}

Transfer::Transfer(std::vector<SlotId> receivers, int64_t bytes)
    : receivers_(std::move(receivers)), bytes_(bytes) {
  std::erase(receivers_, kNobody);
  Publish(+1);
}

Transfer::~Transfer() { Publish(-1); }

void Transfer::Publish(int sign) const {
  for (const SlotId receiver : receivers_) {
    node.own().transfers += sign;
    if (receiver >= 0) {
      node.Owed(node.self(), receiver) += sign * (bytes_ + 1);
      node[receiver].transfers += sign;
    } else {
      FarSends& sends = OpenFarSends();
      const std::lock_guard lock(sends.mutex);
      if ((sends.bytes[receiver] += sign * (bytes_ + 1)) == 0) sends.bytes.erase(receiver);
    }
    node.Ring(receiver);
  }
}

void NoteUnseenSend(SlotId receiver, int64_t bytes) {
  Unseen& unseen = UnseenSends();
  const std::lock_guard lock(unseen.mutex);
  unseen.credit = unseen.credit.load() + 2ns * bytes + 20us;
  const auto known = unseen.largest.find(receiver);
  if (known != unseen.largest.end() && known->second.first >= bytes) return node.Ring(receiver);
  unseen.largest.erase(receiver);
  unseen.largest.try_emplace(receiver, bytes, Transfer({receiver}, bytes));
}

void SpendOnUnseenSends(Clock::time_point now) {
  Unseen& unseen = UnseenSends();
  if (unseen.credit.load() <= 0ns) return;
  const std::lock_guard lock(unseen.mutex);
  unseen.credit =
      unseen.credit.load() - std::min<Duration>(now - std::exchange(unseen.last_spin, now), 50us);
  if (unseen.credit.load() > 0ns || unseen.largest.empty()) return;
  unseen.largest.clear();
  process.deaf = true;  // they are probably over, but we cannot know
}

void ForgetUnseenSends() {
  const std::lock_guard lock(UnseenSends().mutex);
  UnseenSends().largest.clear();
}

int64_t BytesOwedFar() {
  int64_t total = 0;
  ForEachFarSend([&](SlotId /*receiver*/, int64_t bytes) { total += bytes; });
  return total;
}

void PostFarDebts() {
  const Board& board = node.board();
  ForEachFarSend([&](SlotId receiver, int64_t /*bytes*/) {
    if (receiver != kSomewhere) return board.owing.Add(FarRank(receiver));
    for (uint32_t rank = 0; rank < board.shape.ranks; ++rank) board.owing.Add(rank);
  });
}

void RingPartnersNow() {
  // The board does not say which sleeper it is that has something for us.
  if (node.board().owed.Remove(process.rank)) node.Ring(kSomewhere);
  ForEachFarSend([](SlotId receiver, int64_t /*bytes*/) { node.Ring(receiver); });
  Bell::Fence();
  if (!node.AnyArmed()) return;
  for (SlotId other = 0; other < node.size(); ++other) {
    if (node[other].bell.armed() && OwedBetween(other) != 0) node[other].bell.RingFenced();
  }
}

Motion BytesInMotion() {
  Motion motion;
  for (SlotId other = 0; other < node.size() && node.own().transfers != 0; ++other) {
    const int64_t owed = OwedBetween(other);
    if (node[other].waiting != 0) {
      motion.bytes += owed;
    } else if (owed != 0) {
      motion.partly = true;
    }
  }
  return motion;
}

}  // namespace lull::wait
