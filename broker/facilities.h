// What the daemon lends to each of a user's jobs.
#pragma once

#include "options.h"
#include "quota.h"
#include "reactor.h"

namespace lull {

struct Facilities {
  Reactor& reactor;
  const Options& options;
  uid_t user;
  Quota& quota;
  std::function<void()> note_change;  // the job's status is no longer what it was
};

}  // namespace lull
