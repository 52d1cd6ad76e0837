#include "at_exit.h"

#include <set>

#include "boundary.h"

namespace lull {
namespace {

std::mutex mutex;
// Never destroyed, because a program may detach from a destructor of its own.
std::set<lull_client*>& clients = *new std::set<lull_client*>;

void SyncAll() {
  if (IsForkedChild()) return;
  const std::lock_guard lock(mutex);
  for (lull_client* client : clients) {
    try {
      if (!client->knows_of_end) client->session().SyncIfIdle();
    } catch (const std::exception& error) {
      client->knows_of_end = true;
      const Fault fault = AsFault(error);
      FailAtExit(static_cast<lull_code>(fault.code()), fault.what());
    }
  }
}

}  // namespace

void SyncAtExit(lull_client& client) {
  // Registered after the first join, so that it runs before gRPC's own statics are destroyed.
  static std::once_flag once;
  std::call_once(once, [] { std::atexit(SyncAll); });
  const std::lock_guard lock(mutex);
  clients.insert(&client);
}

void ForgetAtExit(lull_client& client) {
  const std::lock_guard lock(mutex);
  clients.erase(&client);
}

void FailAtExit(lull_code code, const char* message) {
  std::fprintf(stderr, "lull: %s\n", message);
  // glibc lets a handler call exit, and goes on with the others, so the program's files are
  // flushed.
  const auto fail = [](int status, void* code) {
    if (status == 0 && !IsForkedChild())
      std::exit(static_cast<int>(reinterpret_cast<intptr_t>(code)));
  };
  on_exit(fail, reinterpret_cast<void*>(intptr_t{code}));
}

}  // namespace lull
