// lulld's command line.
#pragma once

#include <cstdint>
#include <string>

#include "core/settings.h"

namespace lull {

struct Options {
  std::string socket;  // empty if systemd passes one in
  std::string state_dir;
  bool shared = false;
  bool is_private = false;
  double linger_seconds = 10;
  std::string interface;                // empty for all
  std::pair<uint32_t, uint32_t> ports;  // first and last, or zeros for any
  uint32_t host_timeout_seconds = 45;
  JobSettings job;
  uint64_t max_user_memory = 0;
  uint64_t max_user_disk = uint64_t{1} << 40;
  uint64_t max_user_jobs = 4096;
  uint64_t max_user_connections = 4096;
};

// Exits after --help, --version or a mistake.
Options ParseOptions(int argc, char** argv);

}  // namespace lull
