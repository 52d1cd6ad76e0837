// Plays the lines of a scenario against the core. tests/core/scenarios/README.md has the language.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/job.h"

namespace lull {

class Stage {
 public:
  // Returns the replies that the line causes, as text.
  std::string Play(const std::string& line);

 private:
  using Words = std::vector<std::string>;

  void Launch(const std::string& job, const Words& ranks);
  void Admit(const std::string& name, const v1::Join& join);
  v1::Request RequestFor(const std::string& verb, Words words);
  std::string Describe(const v1::Reply& reply);

  std::unique_ptr<Job> job_;
  Instant now_;
  Effects effects_;
  std::map<std::string, MemberId> members_;
  std::map<MemberId, std::string> names_;
  std::map<std::string, TaskId> ids_;  // by the task's bytes
};

}  // namespace lull
