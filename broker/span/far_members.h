// A job's members on other nodes, as its home sees them: each channel of a relay is a Link.
#pragma once

#include <list>

#include "link.h"
#include "net/gate.h"

namespace lull {

class HostedJob;

class FarMembers final : public Port {
 public:
  // `home` is as for Gate, which throws what this throws.
  FarMembers(Facilities& facilities, v1::Home home, HostedJob& job);
  ~FarMembers() override;

  const v1::Home& home() const override { return gate_.home(); }
  uint64_t links() const override { return links_; }
  void NoteChange() override;
  void Dismiss(const Fault& fault) override;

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
