// Judges what programs are told against the answer of an uninterrupted run. Each check throws
// std::logic_error.
#pragma once

#include <map>
#include <set>

#include "workload.h"
#include "world.h"

namespace lull::sim {

class Oracle {
 public:
  Oracle(const Workload& workload, const World& world) : workload_(workload), world_(world) {}

  void BeginLaunch();
  // A fault has made these errors possible, until the next launch.
  void Excuse(std::initializer_list<const char*> errors) {
    excused_.insert(errors.begin(), errors.end());
  }
  void CheckError(const std::string& member, const std::string& answer) const;

  // `results` is all that the master has collected in the round.
  void CheckRound(const Workload::Round& round, const Words& results);
  // Once every round is collected.
  void CheckTotal(const std::string& answer) const;

  void NoteStop(const Workload::Round& round) { ++stops_[round.queue]; }
  bool any_stop() const { return !stops_.empty(); }
  // The worker that stopped the round has finished in time, and that is confirmed.
  void NoteAnswerKept(const Workload::Round& round);

  void NoteCall() { ++calls_made_; }
  void NoteCallAnswered() { ++calls_answered_; }
  int calls_answered() const { return calls_answered_; }
  // `answered` is that count from before the value "calls" was asked for.
  void CheckCalls(const std::string& answer, int answered) const;

 private:
  bool MayHaveKilled(const std::string& task) const;
  void CheckAnswerKept(const std::string& queue) const;

  const Workload& workload_;
  const World& world_;
  std::set<std::string> excused_;
  int launches_ = 0;
  int done_ = 0;
  std::set<std::string> ever_done_;
  std::map<std::string, int> stops_;
  std::set<std::string> answer_kept_;
  std::set<std::string> answer_cancelled_;
  int calls_made_ = 0;
  int calls_answered_ = 0;
};

}  // namespace lull::sim
