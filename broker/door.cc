#include "door.h"

namespace lull {

void Door::Admit(Fd connection) {
  Fd admitted = peers_.Admit(std::move(connection));
  const auto entry = silent_.emplace(silent_.end());
  entry->emplace(reactor_, std::move(admitted), [this, entry] { Sort(entry); });
}

void Door::Sort(Silent::iterator entry) {
  Fd connection = (*entry)->Release();
  silent_.erase(entry);
  char first = 0;
  if (recv(*connection, &first, 1, MSG_PEEK) != 1) return;
  try {
    if (first == LaneHello::kMagic[0]) return lanes_.Open(connection);
    if (first == BoardHello::kMagic[0]) return broker_.Register(std::move(connection));
    server_.Adopt(std::move(connection));
  } catch (const Fault&) {
    // The process sees the connection close, and does without.
  }
}

}  // namespace lull
