// Links that have joined nothing, but wait to be told something about a job: Join.outlast and
// Join.watch.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "core/job.h"
#include "link.h"

namespace lull {

class Observers {
 public:
  // Throws a Fault if the wish makes no sense.
  void Add(Link& link, const v1::Join& wish);
  bool Remove(Link& link) { return observers_.erase(&link) != 0; }

  void NoteRequestOf(MemberId member);
  // Tells those whose time has come.
  void Review(Job& job);
  void Dismiss(const v1::Reply& farewell);

  // Shows members that wait in poll, and hold nothing, as waiting.
  void Amend(const Job& job, v1::JobStatus& status) const;

  size_t size() const { return observers_.size(); }

 private:
  struct Observer {
    v1::Join wish;
    bool told = false;  // since its member's last request
  };

  absl::flat_hash_map<Link*, Observer> observers_;
};

}  // namespace lull
