// A job's identity at a broker.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <tuple>

namespace lull {

// It has a name, or else an id.
struct JobKey {
  bool operator<(const JobKey& other) const {
    return std::tie(user, name, id) < std::tie(other.user, other.name, other.id);
  }

  uid_t user = 0;
  std::string name;
  uint64_t id = 0;
};

}  // namespace lull
