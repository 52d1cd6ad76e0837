// What one member does in a history, written as a user would write it. It gives commands to its
// Actor, one at a time, and the oracle judges the answers. An error ends it.
#pragma once

#include "oracle.h"

namespace lull::sim {

class Program {
 public:
  enum Role { kMaster, kWorker, kServer, kCaller, kClone, kGuest };

  Program(std::string name, Role role, const Workload& workload, const World& world, Oracle& oracle,
          Dice& dice);

  // Takes the answer to its last command, at first that of joining, and decides on the next.
  void Continue(const std::string& answer);
  // Empty once it has ended.
  const std::string& command() const { return command_; }
  bool failed() const { return failed_; }

  const std::string name;
  const Role role;

 private:
  struct Failure {};

  void Main();
  std::string Do(const std::string& command);
  void CheckAnswer();
  void Lead(const Workload::Round& round);
  void Work(const Workload::Round& round);
  void Run(const Workload::Round& round, const std::string& task);
  void Serve();
  void Call();

  const Workload& workload_;
  const World& world_;
  Oracle& oracle_;
  Dice& dice_;
  std::string command_;
  std::string answer_;
  bool failed_ = false;
  Fiber fiber_{[this] { Main(); }};
};

}  // namespace lull::sim
