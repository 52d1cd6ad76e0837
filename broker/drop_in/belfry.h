// On the home of a drop-in's job: tells all nodes who sleeps, and takes each ring to its sleeper.
#pragma once

#include <absl/container/flat_hash_set.h>

#include <list>

#include "drop_in/mapped_board.h"
#include "net/gate.h"
#include "survey.h"

namespace lull {

class Belfry {
 public:
  // `own_status` gives this node's part. `home` is as for Gate.
  Belfry(Facilities& facilities, v1::Home home, MappedBoard& board,
         std::function<v1::JobStatus()> own_status);
  ~Belfry();

  const v1::Home& home() const { return gate_.home(); }

  // Takes any node's news, this one's too.
  void Hear(const v1::Bells& news);

  // Adds the whole job.
  void AddTo(const std::shared_ptr<Survey>& survey);

 private:
  class Node;

  void Locate(const v1::Bells& introduction, Node* node);
  void Forget(Node& node);
  void Ring(const google::protobuf::RepeatedField<uint32_t>& ranks);
  void RingAll();
  void Spread();

  Facilities& facilities_;
  MappedBoard& board_;
  std::function<v1::JobStatus()> own_status_;
  std::list<Node> nodes_;
  absl::flat_hash_map<uint32_t, Node*> node_of_;  // by rank; null for this one
  absl::flat_hash_set<uint32_t> asleep_;          // as the nodes were told, and not rung since
  absl::flat_hash_set<uint32_t> dozing_;          // not told yet
  absl::flat_hash_set<uint32_t> owed_;
  Instant next_spread_;
  Alarm spread_;
  Gate gate_;
};

}  // namespace lull
