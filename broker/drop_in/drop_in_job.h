// An unchanged MPI program's ranks on this node, whose drop-in has shown the daemon its board.
#pragma once

#include <map>

#include "drop_in/belfry.h"
#include "net/uplink.h"

namespace lull {

class DropInJob {
 public:
  // `on_gone` must destroy the job. Throws a Fault if the board is of no use.
  DropInJob(Facilities& facilities, const BoardHello& first, const Fd& file,
            std::function<void()> on_gone);
  ~DropInJob();

  // The job must get its first rank at once.
  void Add(const BoardHello& hello, Fd connection);

  void AddTo(const std::shared_ptr<Survey>& survey);

 private:
  struct Rank {
    pid_t pid = 0;
    std::optional<Watch> connection;
  };

  void OnSignal(uint32_t berth);
  void PassOnNews();
  void Connect();
  void OnFrame(v1::Frame& frame);
  void OnLoss();
  v1::JobStatus OwnStatus() const;

  Facilities& facilities_;
  const uint64_t id_;
  const std::string program_;
  const Instant created_ = Now();
  std::function<void()> on_gone_;
  MappedBoard board_;
  std::map<uint32_t, Rank> ranks_;  // by berth

  // If the job spans nodes, its home has the belfry, and the others an uplink to it.
  v1::Home home_;
  std::optional<Belfry> belfry_;
  std::optional<Uplink> uplink_;
  std::optional<Inquiries> inquiries_;
  Instant::duration pause_{};  // before the next attempt to connect
  Alarm retry_;
};

}  // namespace lull
