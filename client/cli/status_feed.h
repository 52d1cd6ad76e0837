// The latest status of a broker, kept by a thread that sleeps on its stream and outlives restarts.
#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include "cli/named_job.h"
#include "lull/v1/status.pb.h"
#include "wire/fault.h"

namespace grpc {
class ClientContext;
}

namespace lull::cli {

class StatusFeed {
 public:
  // Of one job, running or stored, or else of all.
  explicit StatusFeed(std::optional<NamedJob> job);
  ~StatusFeed();

  // Readable when there is news.
  int fd() const { return *news_; }

  // Its times are brought up to now. Empty until the first has come. Throws the Fault that has
  // ended the following, if one has.
  std::optional<v1::StatusReply> Latest();

 private:
  using Clock = std::chrono::steady_clock;

  void Run();
  void FollowOnce(const v1::Address& broker);

  const std::optional<NamedJob> job_;
  const std::chrono::duration<double> patience_;
  const Fd news_;
  std::mutex mutex_;
  std::optional<v1::StatusReply> latest_;
  Clock::time_point received_;
  std::optional<Fault> ended_by_;
  grpc::ClientContext* call_ = nullptr;
  std::atomic<bool> quit_ = false;
  std::thread thread_;
};

}  // namespace lull::cli
