// One job with its daemon and its members, on a fake clock, disk and network. It changes only by
// the lines of a script, so the same script always does the same. scenarios/README.md has the
// language.
#pragma once

#include "actor.h"
#include "daemon.h"

namespace lull::sim {

class World {
 public:
  World() = default;
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  ~World() { Reset(); }

  // Returns the answers that members have had meanwhile, as text. Throws std::logic_error if a
  // promise or an invariant is broken, or the line makes no sense.
  std::string Play(const std::string& line);

  // The lines that would each move one message, or do one thing that the machine does by itself.
  Words Steps() const;
  // When the next timer is due, of the daemon or of a member.
  Deadline next_timer() const;
  Instant now() const { return machine_.now; }

  // Null if there is none of that name.
  Actor* Find(const std::string& name) const;
  bool daemon_is_up() const { return daemon_ != nullptr; }
  bool disk_will_fail() const { return machine_.disk.will_fail(); }
  // How often a member that lived has been sent the task.
  int deliveries_of(const std::string& task) const;

  // For when no step or timer is left: checks that the job has no task with a member whose program
  // has not taken it.
  void CheckHolders() const;

 private:
  bool PlayLaunch(const Words& words);
  bool PlayOnDaemon(const Words& words);
  bool PlayStep(const Words& words);
  void PlayOnMember(const Words& words);

  void Reset();
  void Launch(const Words& ranks);
  void Start(const std::string& word, v1::Join join, const Actor* parent = nullptr);
  std::shared_ptr<Pipe> Connect(const Actor& actor);
  void Inject(const Actor& actor, const Words& words);
  void Kill(pid_t pid);
  void StopDaemon();
  void Reply(Pipe& pipe);
  Pipe& PipeNamed(const std::string& name) const;
  Actor& ActorNamed(const std::string& name) const;
  void Pass(Clock::duration time);
  void RunMembers();
  void TakeAllSteps();
  void Settle();

  Machine machine_;
  std::string job_name_;
  JobSettings settings_{.max_task_size = 32};
  std::unique_ptr<Daemon> daemon_;
  bool daemon_frozen_ = false;
  bool by_hand_ = false;
  std::vector<std::unique_ptr<Actor>> actors_;
  std::vector<std::shared_ptr<Pipe>> pipes_;
  std::set<pid_t> cut_off_;
  pid_t last_pid_ = 0;
  int last_pipe_ = 0;
  uint32_t last_clone_ = 0;
  const Actor* launcher_ = nullptr;
  std::vector<std::pair<std::string, uint32_t>> invited_;  // ranks that wait for the launcher
  std::map<std::string, TaskId> ids_;
  std::map<std::string, int> deliveries_;
  Words answers_;
};

}  // namespace lull::sim
