// One job's journal, as rows of bytes in four tables. Every call blocks, and throws a Fault on
// failure; after one that is not Unreadable, only destroy the store.
#pragma once

#include <array>
#include <functional>
#include <optional>

#include "core/rows.h"
#include "wire/fault.h"

namespace lull {

// A part of the journal is damaged.
class Unreadable : public Fault {
  using Fault::Fault;
};

struct Damage {
  Fault fault;
  // The journal has only lost its last commits, and is as it was before them.
  bool resumable = false;
};

class JournalStore {
 public:
  enum Part { kLog, kKept, kRetries, kTimeline, kParts };

  // Stored whole, or not at all.
  struct Commit {
    bool replaces_log = false;
    bool clears_retries = false;
    std::array<Rows, kParts> rows;
  };

  virtual ~JournalStore() = default;

  // What was found wrong on opening. Unless it is resumable, nothing may be written.
  virtual const std::optional<Damage>& damage() const = 0;
  // How many rows the table should have.
  virtual uint64_t rows(Part part) const = 0;
  virtual uint64_t bytes() const = 0;

  // Calls `visit` with each row after the first `skipped`, until it returns false. Throws
  // Unreadable at a row that is missing or altered; those after it may still be read.
  virtual void Read(Part part, const std::function<bool(std::string_view)>& visit,
                    uint64_t skipped) = 0;
  virtual void Write(const Commit& commit) = 0;

  // Only destruction may follow either. Without them, the journal is left as by a crash.
  virtual void Close() = 0;
  virtual void Discard() = 0;
};

}  // namespace lull
