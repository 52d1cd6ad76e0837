#include "lifetime.h"

#include <set>

#include "session.h"

namespace lull {
namespace {

std::mutex mutex;
// Never destroyed, because a program may detach from a destructor of its own.
std::set<Session*>& sessions = *new std::set<Session*>;

void SyncAll() {
  if (IsForkedChild()) return;
  const std::lock_guard lock(mutex);
  for (Session* session : sessions) session->SyncIfIdle();
}

}  // namespace

void NoteUseOfGrpc() {
  static std::once_flag once;
  std::call_once(once, [] { pthread_atfork(nullptr, nullptr, [] { forked_after_use = true; }); });
}

void RefuseForkedChild() {
  throw Fault(v1::CODE_UNSUPPORTED,
              "this process was forked from one that uses Lull, and gRPC does not survive that; "
              "fork before the first use, or exec");
}

void SyncAtExit(Session& session) {
  // Registered after the first join, so that it runs before gRPC's own statics are destroyed.
  static std::once_flag once;
  std::call_once(once, [] { std::atexit(SyncAll); });
  const std::lock_guard lock(mutex);
  sessions.insert(&session);
}

void ForgetAtExit(Session& session) {
  const std::lock_guard lock(mutex);
  sessions.erase(&session);
}

}  // namespace lull
