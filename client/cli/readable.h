// Sleeping until one of a few descriptors is readable.
#pragma once

#include <poll.h>

#include <algorithm>
#include <bitset>
#include <cmath>
#include <optional>
#include <vector>

namespace lull::cli {

// Says which are, in their order. Negative ones are ignored. It may return early with none.
inline std::bitset<8> AwaitReadable(std::initializer_list<int> fds,
                                    std::optional<double> seconds = std::nullopt) {
  std::vector<pollfd> watched;
  for (const int fd : fds) watched.push_back({fd, POLLIN, 0});
  poll(watched.data(), watched.size(),
       seconds ? static_cast<int>(std::ceil(std::clamp(*seconds, 0.0, 1e6) * 1e3)) : -1);
  std::bitset<8> ready;
  for (size_t at = 0; at < watched.size(); ++at) ready[at] = watched[at].revents != 0;
  return ready;
}

}  // namespace lull::cli
