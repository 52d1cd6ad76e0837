// Links that have joined nothing, but read a named job's journal: Join.inspect.
#pragma once

#include <map>

#include "journal/journal.h"
#include "link.h"

namespace lull {

class Inspectors {
 public:
  void Add(Link& link);
  void Remove(Link& link) { inspectors_.erase(&link); }
  bool Has(Link& link) const { return inspectors_.contains(&link); }

  // Answers `request` once the journal has read what it asks for.
  void Serve(Link& link, const v1::Request& request, Journal& journal);
  void Dismiss(const v1::Reply& farewell);

  size_t size() const { return inspectors_.size(); }
  bool AnyRelayed() const;

 private:
  // Each has a token while it waits, which the journal's answer refers to weakly.
  std::map<Link*, std::shared_ptr<bool>> inspectors_;
};

}  // namespace lull
