// Reads a named job's journal through its broker, whether the job is running or not. While an
// inspector exists, the job shows in the broker's status.
#pragma once

#include <functional>
#include <optional>

#include "cli/named_job.h"
#include "lull/v1/journal.pb.h"
#include "stream.h"

namespace lull::cli {

// Each function throws a Fault on failure.
class Inspector {
 public:
  // It gives up on the broker once `unwanted` says so.
  explicit Inspector(NamedJob job, const std::function<bool()>& unwanted = nullptr);

  void Read(v1::Read::Table table, const std::function<void(v1::Record&)>& visit);
  // The same, but it passes over what is damaged, and returns the Fault for that.
  [[nodiscard]] std::optional<Fault> ReadIntact(v1::Read::Table table,
                                                const std::function<void(v1::Record&)>& visit);

 private:
  // False at the end of the table.
  bool ReadPage(v1::Read& read, const std::function<void(v1::Record&)>& visit,
                std::optional<Fault>* damage);

  const NamedJob job_;
  std::optional<Stream> stream_;
};

}  // namespace lull::cli
