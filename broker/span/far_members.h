// A job's members on other nodes, as its home sees them: each channel of a relay is a Link.
#pragma once

#include <list>

#include "link.h"
#include "net/gate.h"

namespace lull {

class HostedJob;

class FarMembers {
 public:
  // As Gate.
  FarMembers(Facilities& facilities, v1::Home home, HostedJob& job);
  // The job must have forgotten the links, as it has after Dismiss.
  ~FarMembers();

  const v1::Home& home() const { return gate_.home(); }
  uint64_t links() const { return links_; }

  // Tells the relays that have asked for the status since it last changed.
  void NoteChange();
  // For when only links are left that are no members.
  void Dismiss(const Fault& fault);

 private:
  class Node;

  Facilities& facilities_;
  HostedJob& job_;
  uint64_t links_ = 0;
  std::list<Node> nodes_;
  std::vector<Node*> curious_;
  Gate gate_;
};

}  // namespace lull
