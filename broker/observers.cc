#include "observers.h"

#include "wire/rules.h"

namespace lull {

void Observers::Add(Link& link, const v1::Join& wish) {
  if (wish.has_watch()) {
    CheckName("queue", wish.watch().queue());
    link.Tell({});
  }
  observers_[&link].wish = wish;
}

void Observers::NoteRequestOf(MemberId member) {
  for (auto& [link, observer] : observers_) {
    if (observer.wish.watch().member().member() == member) observer.told = false;
  }
}

void Observers::Review(Job& job) {
  absl::erase_if(observers_, [&](auto& entry) {
    auto& [link, observer] = entry;
    const v1::Join& wish = observer.wish;
    const auto member = job.ledger().members().find(wish.watch().member().member());
    const bool over = wish.has_watch() ? member == job.ledger().members().end() ||
                                             member->second.presence != Member::kPresent
                                       : job.ledger().ranks_present() == 0 || job.IsOutdated(wish);
    if (over || (wish.has_watch() && !observer.told && job.IsReady(wish.watch()))) {
      observer.told = true;
      v1::Reply reply;
      reply.set_last(over);
      link->Tell(std::move(reply));
    }
    return over;
  });
}

void Observers::Amend(const Job& job, v1::JobStatus& status) const {
  absl::flat_hash_map<std::string, const v1::Join::Watch*> awaited;  // by member
  for (const auto& [link, observer] : observers_) {
    const auto member = job.ledger().members().find(observer.wish.watch().member().member());
    if (member != job.ledger().members().end() && !observer.told)
      awaited[member->second.Name()] = &observer.wish.watch();
  }
  for (v1::MemberStatus& member : *status.mutable_members()) {
    const auto watch = awaited.find(member.name());
    if (watch == awaited.end() || member.activity() != v1::MemberStatus::ELSEWHERE) continue;
    member.set_activity(watch->second->results() ? v1::MemberStatus::COLLECTING
                                                 : v1::MemberStatus::TAKING);
    member.add_queues(watch->second->queue());
  }
}

void Observers::Dismiss(const v1::Reply& farewell) {
  for (const auto& [link, observer] : std::exchange(observers_, {})) link->Tell(farewell);
}

}  // namespace lull
