#include "core/mailbox.h"

#include "wire/payloads.h"

namespace lull {
namespace {

constexpr int kPackResults = 4096;
constexpr size_t kPackBytes = 256 << 10;

}  // namespace

void Append(v1::Results& results, const Result& result) {
  results.add_ids(result.id);
  results.add_indexes(result.index);
  if (result.parent != 0) {
    results.mutable_parents()->Resize(results.ids_size() - 1, 0);
    results.add_parents(result.parent);
  }
  results.add_outcomes(result.outcome);
  Append(*results.mutable_payloads(), result.data);
}

bool HasRoom(const v1::Results& pack, const Result& result) {
  return pack.ids_size() < kPackResults &&
         pack.payloads().data().size() + result.data.size() <= kPackBytes;
}

void Mailbox::Add(const Result& result, uint64_t serial) {
  if (packs_.empty() || packs_.back().position() < sent_ || !HasRoom(packs_.back(), result)) {
    packs_.emplace_back().set_position(added_);
    serials_.emplace_back();
  }
  serials_.back() = serial;
  Append(packs_.back(), result);
  ++added_;
  bytes_ += result.data.size() + kColumnBytes;
}

const v1::Results* Mailbox::Send() {
  if (packs_.empty()) return nullptr;
  const v1::Results& pack = packs_.front();
  sent_ = pack.position() + pack.ids_size();
  return &pack;
}

void Mailbox::Acknowledge(uint64_t received) {
  sent_ = std::max(sent_, std::min(received, added_));  // which a replay learns in no other way
  while (!packs_.empty() && packs_.front().position() + packs_.front().ids_size() <= received) {
    bytes_ -= packs_.front().payloads().data().size() + packs_.front().ids_size() * kColumnBytes;
    packs_.pop_front();
    serials_.pop_front();
  }
}

}  // namespace lull
