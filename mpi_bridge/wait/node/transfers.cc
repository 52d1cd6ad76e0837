#include "node/transfers.h"

#include <map>
#include <mutex>
#include <utility>

#include "mpi/library.h"
#include "node/daemon.h"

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

// Enough for any protocol's handshake, and for each ring to move only one small fragment.
int64_t RingsWorthTrying(int64_t bytes) { return 16 + bytes / 4096; }

void RingFarPartners(bool fruitless_poll) {
  static std::atomic<int64_t> signals_before_polls = 0;
  if (!fruitless_poll) signals_before_polls = daemon.signals();
  if (daemon.signals() - signals_before_polls >= RingsWorthTrying(BytesOwedFar())) return;
  // The board does not say which sleeper it is that has something for us.
  if (node.board().owed.Remove(process.rank)) node.Ring(kSomewhere);
  ForEachFarSend([](SlotId receiver, int64_t /*bytes*/) { node.Ring(receiver); });
}

}  // namespace

int64_t Bytes(int64_t count, Handle type) {
  int size = 0;
  if (count > 0 && type != abi.datatype_null && type != Handle{})
    Pmpi<"MPI_Type_size">(type, &size);
  return count * (size == kUndefined ? INT32_MAX : size);
}

Transfer::Transfer(SendInfo send) : receivers_(std::move(send.receivers)), bytes_(send.bytes) {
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
      node[receiver].rings_by_polls.store(0, std::memory_order_relaxed);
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
  unseen.largest.try_emplace(receiver, bytes, Transfer({{receiver}, bytes}));
}

void SpendOnUnseenSends(Clock::time_point now) {
  Unseen& unseen = UnseenSends();
  if (unseen.credit.load() <= 0ns) return;
  const std::lock_guard lock(unseen.mutex);
  unseen.credit =
      unseen.credit.load() - std::min<Duration>(now - std::exchange(unseen.last_spin, now), 50us);
  if (unseen.credit.load() > 0ns || unseen.largest.empty()) return;
  unseen.largest.clear();
  process.may_miss_rings = true;  // they are probably over, but we cannot know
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

void RingPartnersNow(bool fruitless_poll) {
  if (process.spans_nodes) RingFarPartners(fruitless_poll);
  if (!node.AnyArmed()) return;
  for (SlotId other = 0; other < node.size(); ++other) {
    const int64_t owed = node[other].bell.armed() ? OwedBetween(other) : 0;
    if (owed == 0) continue;
    std::atomic<int64_t>& rings = node[other].rings_by_polls;
    if (fruitless_poll && rings >= RingsWorthTrying(owed)) continue;
    rings = fruitless_poll ? rings + 1 : 0;
    node.Ring(other);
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
