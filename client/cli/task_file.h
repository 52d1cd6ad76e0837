// The input of `lull submit`: a task on each line.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace lull::cli {

class TaskFile {
 public:
  // "-" is standard input. Any kind of line end will do, and UTF-16 with a byte order mark. Blank
  // lines are no tasks. Throws a Fault if it cannot be read, or is not text.
  explicit TaskFile(const std::string& path);
  TaskFile(const TaskFile&) = delete;
  TaskFile& operator=(const TaskFile&) = delete;

  const std::vector<std::string_view>& tasks() const { return tasks_; }
  // Throws a Fault if there are none.
  void RequireSome() const;

  // "line 7 of tasks.txt", for one of the tasks.
  std::string PlaceOf(std::string_view task) const;

 private:
  std::string name_;
  std::string text_;
  std::vector<std::string_view> tasks_;
};

}  // namespace lull::cli
