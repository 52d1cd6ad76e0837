// Telling nodes apart, even if they are containers on one machine or have the same name.
#pragma once

#include <xxhash.h>

#include <fstream>

#include "wire/whereabouts.h"

namespace lull {

// It changes when the node boots.
inline uint64_t NodeIdentity() {
  static const uint64_t identity = [] {
    std::string boot;
    std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
    const std::string both = boot + HostName();
    return XXH3_64bits(both.data(), both.size());
  }();
  return identity;
}

}  // namespace lull
