// The results that wait for one submitter in one queue, already packed as the replies that will
// carry them. A result stays until its receipt comes, so a lost reply loses nothing.
#pragma once

#include <list>
#include <string_view>

#include "lull/v1/member.pb.h"
#include "wire/ids.h"

namespace lull {

inline constexpr size_t kColumnBytes = 32;  // what a result costs beside its data

struct Result {
  TaskId id = 0;
  uint64_t index = 0;
  TaskId parent = 0;
  v1::Outcome outcome = v1::OUTCOME_DONE;
  std::string_view data;
};

void Append(v1::Results& results, const Result& result);

// True if the result may join the pack without making it too large for one reply.
bool HasRoom(const v1::Results& pack, const Result& result);

// A result of a resumed job whose task has not been submitted again yet.
struct ParkedResult : Result {
  explicit ParkedResult(const Result& result) : Result(result), own_data(result.data) {}
  Result View() const { return {id, index, parent, outcome, own_data}; }
  uint64_t bytes() const { return kColumnBytes + own_data.size(); }

  std::string own_data;
};

class Mailbox {
 public:
  explicit Mailbox(uint64_t acknowledged = 0) : added_(acknowledged), sent_(acknowledged) {}

  // `serial` counts the results of the whole job.
  void Add(const Result& result, uint64_t serial);

  // The oldest results that have no receipt, or null. Later results will not join them.
  const v1::Results* Send();

  // Forgets the packs that lie wholly within the first `received` results.
  void Acknowledge(uint64_t received);

  uint64_t SerialOfOldestPack() const { return serials_.front(); }  // of its last result
  const std::list<v1::Results>& packs() const { return packs_; }
  uint64_t added() const { return added_; }
  uint64_t sent() const { return sent_; }
  uint64_t acknowledged() const { return packs_.empty() ? added_ : packs_.front().position(); }
  uint64_t bytes() const { return bytes_; }

 private:
  std::list<v1::Results> packs_;
  std::list<uint64_t> serials_;
  uint64_t added_ = 0;
  uint64_t sent_ = 0;
  uint64_t bytes_ = 0;
};

}  // namespace lull
