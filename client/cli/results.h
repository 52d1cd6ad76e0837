// `lull results`: a named job's stored results, in the order of submission.
#pragma once

#include "cli/named_job.h"

namespace lull::cli {

struct ResultsWanted {
  std::string queue;    // empty for all
  bool failed = false;  // only the tasks that did not succeed, with their reasons
  bool json = false;
};

// Returns the exit status.
int PrintResults(const NamedJob& job, const ResultsWanted& wanted);

}  // namespace lull::cli
