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
  std::erase(receivers_, kElsewhere);
  Publish(+1);
}

Transfer::~Transfer() { Publish(-1); }

void Transfer::Publish(int sign) const {
  for (const SlotId receiver : receivers_) {
    node.Owed(node.self(), receiver) += sign * (bytes_ + 1);
    node.own().transfers += sign;
    node[receiver].transfers += sign;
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

void RingPartnersNow() {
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
