// One random run of a job, from a seed: programs, and faults between any two steps. After a while
// the faults end, and the job must then come to the right answer.
#pragma once

#include <list>

#include "program.h"

namespace lull::sim {

class History {
 public:
  explicit History(uint64_t seed);

  // Throws std::logic_error if a promise is broken.
  void Run();

  // All so far, as a scenario script.
  std::string Script() const;
  // How often each kind of fault has struck, and how the job has ended.
  const std::map<std::string, int>& counts() const { return counts_; }

 private:
  struct Member {
    Member(const std::string& name, Program::Role role, History& history)
        : program(name, role, history.workload_, history.world_, history.oracle_, history.dice_) {}

    Program program;
    bool asked = true;  // its actor has a command, at first to join
  };

  void Play(const std::string& line);
  void Launch();
  void Add(const std::string& name, Program::Role role);
  void HearAnswers();
  void Attach();
  bool Step();
  bool Wait();
  void Idle();
  void Strike();
  const Actor* Victim(bool far);
  void StrikeDaemon(const std::string& fault);
  void StrikeMember(const std::string& fault, const Actor& actor);
  void Delay(double seconds);
  void ExcuseLateAnswer();
  void Mend();
  void Kill(const std::string& name);
  bool HasMaster() const;

  Dice dice_;
  const Workload workload_;
  World world_;
  Oracle oracle_{workload_, world_};
  std::list<Member> members_;
  Words faults_;  // the kinds that this history has
  int steps_per_fault_;
  int faults_left_;
  int calm_steps_;  // before the first fault
  std::string last_to_act_;
  Words to_mend_;  // the lines that undo what lasts
  bool spans_nodes_;
  Words attaching_;  // the ranks, until all have joined
  int launches_ = 0;
  int names_ = 0;
  double delay_ = 0;  // in which messages were held up
  bool succeeded_ = false;
  std::vector<std::pair<std::string, std::string>> script_;
  std::map<std::string, int> counts_;
};

}  // namespace lull::sim
