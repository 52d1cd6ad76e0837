// gRPC takes no notice when one of its threads fails to start, and later waits for it for ever.
#pragma once

#include <algorithm>
#include <future>
#include <thread>
#include <vector>

namespace lull {

// For before gRPC starts. Throws what std::thread does, unless there is room for all its threads.
inline void CheckRoomForGrpcThreads() {
  // A pool that follows the cores, and others for timers and for names.
  const unsigned count = std::clamp(std::thread::hardware_concurrency(), 2U, 32U) + 6;
  std::vector<std::jthread> threads;
  std::promise<void> all_started;  // destroyed first, which ends the threads
  const std::shared_future<void> end = all_started.get_future();
  while (threads.size() < count) threads.emplace_back([end] { end.wait(); });
}

}  // namespace lull
