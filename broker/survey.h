// A status that is being gathered, in part from other nodes. It is handed over when the last
// reference to it is dropped, or when the time for those nodes is up.
#pragma once

#include <deque>

#include "lull/v1/trunk.pb.h"
#include "reactor.h"

namespace lull {

class Survey {
 public:
  Survey(Reactor& reactor, Instant::duration patience, std::function<void(v1::StatusReply)> on_done)
      : reactor_(reactor), patience_(patience), on_done_(std::move(on_done)) {}
  Survey(const Survey&) = delete;
  Survey& operator=(const Survey&) = delete;
  ~Survey() { Conclude(); }

  v1::StatusReply& reply() { return reply_; }

 private:
  friend class Inquiries;

  void SetDeadline();
  void Conclude();

  Reactor& reactor_;
  Instant::duration patience_;
  std::function<void(v1::StatusReply)> on_done_;
  v1::StatusReply reply_;
  std::optional<Alarm> deadline_;
};

// The questions about a job's status that one other daemon has yet to answer.
class Inquiries {
 public:
  using Use = std::function<void(v1::JobStatus& answer)>;

  // Keeps `survey` waiting until `use` has had the answer. Returns the frame that asks.
  v1::Frame Add(const std::shared_ptr<Survey>& survey, Use use);
  void Answer(v1::JobStatus& status);

 private:
  std::deque<std::pair<std::shared_ptr<Survey>, Use>> open_;
  size_t abandoned_ = 0;  // came before those, and are no longer awaited
};

}  // namespace lull
