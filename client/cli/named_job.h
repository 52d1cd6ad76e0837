// A job as the command line names it.
#pragma once

#include "locate.h"
#include "wire/fault.h"

namespace lull::cli {

struct NamedJob {
  // `create` makes the folder, if the name is that of one.
  explicit NamedJob(std::string given, bool create = false)
      : name(std::move(given)), broker(LocateBrokerOf(name, create)) {}

  std::string name;
  v1::Address broker;
};

inline Fault LostJob(const NamedJob& job) {
  return {v1::CODE_NO_BROKER, "lost the broker of job \"{}\"; try again", job.name};
}

}  // namespace lull::cli
