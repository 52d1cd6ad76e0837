// What a member has submitted to each queue, and collected from it.
#pragma once

#include <map>
#include <memory>

#include "parcel.h"
#include "wire/ids.h"
#include "wire/name_map.h"

namespace lull {

struct QueueAccount {
  // All that must be known of a queue that is not in use.
  struct Counts {
    uint64_t submitted = 0;
    uint64_t received = 0;  // results that the program has had
    uint64_t closed = 0;    // a whole word, so that the struct has no padding
  };

  std::string_view queue;
  TaskId first_id = 0;
  Counts counts;
  // The broker sends many results at a time. These are empty once the program has had them all.
  v1::Results results;
  std::shared_ptr<const Parcel> result_bytes;
};

class Accounts {
 public:
  explicit Accounts(SeatId seat) : seat_(seat) {}

  // The account lives until the next call. Throws a Fault if the name is not valid.
  QueueAccount& For(std::string_view queue) {
    return recent_ != nullptr && recent_->queue == queue ? *recent_ : *(recent_ = &Find(queue));
  }

 private:
  QueueAccount& Find(std::string_view queue);
  void Retire();

  const SeatId seat_;
  std::map<std::string, QueueAccount, std::less<>> accounts_;
  QueueAccount* recent_ = nullptr;
  // A program may use a new queue in each round, so idle accounts shrink to their counts.
  NameMap retired_;
  size_t retire_at_ = 0;
};

}  // namespace lull
