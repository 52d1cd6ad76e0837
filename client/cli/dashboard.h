// What `lull top` shows.
#pragma once

#include <map>
#include <vector>

#include "cli/progress.h"

namespace lull::cli {

class Dashboard {
 public:
  // The lines fit the screen. Members get a line each if there is room, and otherwise a mark.
  std::vector<std::string> Draw(const v1::StatusReply& status, const Screen& screen);

 private:
  using Lines = std::vector<std::string>;
  using Queues = std::map<std::pair<std::string, std::string>, Progress>;  // by job and name

  void DrawQueues(const v1::JobStatus& job, const Screen& screen, int rows, Lines& lines);

  Queues shown_;
  Queues shown_before_;
};

}  // namespace lull::cli
