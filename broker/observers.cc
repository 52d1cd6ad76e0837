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
                                       : job.ledger().ranks_present() == 0;
    if (over || (wish.has_watch() && !observer.told && job.IsReady(wish.watch()))) {
      observer.told = true;
      v1::Reply reply;
      reply.set_last(over);
      link->Tell(std::move(reply));
    }
    return over;
  });
}

void Observers::Dismiss(const v1::Reply& farewell) {
  for (const auto& [link, observer] : std::exchange(observers_, {})) link->Tell(farewell);
}

}  // namespace lull
