// What a named job keeps on disk alone, for a later launch: the digests of its tasks, the results
// of those that are done, and the bytes of those that are not.
#pragma once

#include "core/queue.h"
#include "core/rows.h"
#include "wire/digest.h"

namespace lull {

// Tasks `begin` to `end` of a batch, which must not be a call.
void StoreTasks(const Batch& batch, uint32_t begin, uint32_t end, v1::StoredTasks& stored);

class Archive {
 public:
  struct Additions {
    Rows kept;     // for every later launch
    Rows retries;  // for the next, which takes them over
    Rows timeline;
  };

  // Guests have no later launch, so these two ignore them.
  void NoteSubmitted(const Account& account, const v1::Payloads& tasks);
  void NoteEnded(TaskRef task, const Result& result);

  Additions TakeAdditions();

  // Consecutive notes about one account share a record. This ends it, as it must be before an
  // account is destroyed.
  void Seal();

 private:
  v1::Record open_;
  const Account* open_for_ = nullptr;
  Additions additions_;
};

}  // namespace lull
