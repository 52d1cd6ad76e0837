// A member in the simulation: the real Client, which obeys the commands of a script. Its keeper
// runs between commands, as it would while the program computes.
#pragma once

#include <map>

#include "client.h"
#include "fiber.h"
#include "pipe.h"

namespace lull::sim {

using Words = std::vector<std::string>;

class Actor {
 public:
  struct Surroundings {
    const Clock::time_point& now;
    // Opens a pipe, or throws a Fault.
    std::function<std::shared_ptr<Pipe>(const Actor&)> connect;
    // Tasks are known by their bytes.
    std::map<std::string, TaskId>& ids;
  };

  // Its first command is to join.
  Actor(Surroundings surroundings, std::string name, pid_t pid, bool far, v1::Join join);

  // scenarios/README.md has the commands. It must not be busy.
  void Obey(Words command);
  bool busy() const { return !command_.empty(); }
  // To its last command. Empty for one that has none unless it fails.
  const std::string& answer() const { return answer_; }

  // Runs it until it blocks. True if that has ended a command.
  bool Run();
  // When it will run again, unless something wakes it first.
  Deadline wakes_at() const { return frozen || !alive() ? kNever : wakes_at_; }

  void Kill();
  bool alive() const { return fiber_ != nullptr; }
  // Null unless it is a member.
  Client* client() const { return client_.get(); }
  // As the program sees it.
  bool Holds(TaskId id) const;

  const std::string name;
  const pid_t pid;
  const bool far;
  bool frozen = false;

 private:
  class FakeConnection;
  class FakeTransport;

  void Main();
  bool Await(const std::function<bool()>& ready, Deadline deadline);
  std::string Execute(const std::string& verb, Words words);
  std::string Take(const Words& queues, size_t most, double seconds);
  void Finish(Words words, bool failed);

  Surroundings surroundings_;
  v1::Join join_;
  Words command_ = {"join"};
  std::string answer_;
  // A child whose parent was lost in a crash may still be running when the next one comes.
  std::multimap<std::string, TaskId> held_;

  const std::function<bool()>* awaited_ = nullptr;
  Deadline wakes_at_ = kAtOnce;
  std::function<void()> tend_;
  Deadline tend_at_ = kNever;
  std::vector<FakeConnection*> connections_;
  std::unique_ptr<Client> client_;
  std::unique_ptr<Fiber> fiber_;
};

}  // namespace lull::sim
