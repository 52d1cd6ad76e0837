#include "transfers.h"

#include <map>
#include <mutex>

namespace lull::wait {
namespace {

struct Unseen {
  std::mutex mutex;
  std::map<SlotId, std::pair<int64_t, Transfer>> largest;  // by receiver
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
  if (count > 0 && type != MPI_DATATYPE_NULL && type != MPI_Datatype{})
    PMPI_Type_size_x(type, &size);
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
  const auto known = unseen.largest.find(receiver);
  if (known != unseen.largest.end() && known->second.first >= bytes) return node.Ring(receiver);
  unseen.largest.erase(receiver);
  unseen.largest.try_emplace(receiver, bytes, Transfer({receiver}, bytes));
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

int64_t BytesInMotion() {
  int64_t bytes = 0;
  if (node.own().transfers == 0) return bytes;
  for (SlotId other = 0; other < node.size(); ++other) {
    if (node[other].waiting != 0) bytes += OwedBetween(other);
  }
  return bytes;
}

}  // namespace lull::wait
