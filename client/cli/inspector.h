// Reads a named job's journal through its broker, whether the job is running or not. While an
// inspector exists, the job shows in the broker's status.
#pragma once

#include <functional>

#include "cli/named_job.h"
#include "lull/v1/journal.pb.h"
#include "stream.h"

namespace lull::cli {

// Both throw a Fault on failure.
class Inspector {
 public:
  // It gives up on the broker once `unwanted` says so.
  explicit Inspector(NamedJob job, const std::function<bool()>& unwanted = nullptr);

  void Read(v1::Read::Table table, const std::function<void(v1::Record&)>& visit);

 private:
  v1::Reply Receive();

  const NamedJob job_;
  Stream stream_;
};

}  // namespace lull::cli
