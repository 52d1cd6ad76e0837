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
  if (first != LaneHello::kMagic[0]) return server_.Adopt(std::move(connection));
  try {
    lanes_.Open(connection);
  } catch (const Fault&) {
    // The member sees the connection close, and stays on its stream.
  }
}

}  // namespace lull
