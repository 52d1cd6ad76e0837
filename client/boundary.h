// Where C meets C++: the client behind the opaque pointer, and Faults turned into codes.
#pragma once

#include <lull/bridge.h>

#include "client.h"
#include "lifetime.h"

struct lull_client : lull::Client {
  using Client::Client;
  lull_hooks hooks{};
  std::shared_ptr<std::atomic<uint32_t>> clones = std::make_shared<std::atomic<uint32_t>>();
};

namespace lull {

// Throws if an argument is null.
template <class T>
T* Given(T* pointer, std::string_view name) {
  if (pointer == nullptr) throw Fault(v1::CODE_INVALID, "the argument `{}` is null", name);
  return pointer;
}

template <class T>
std::span<T> GivenArray(T* items, size_t count, std::string_view name) {
  return {count == 0 ? items : Given(items, name), count};
}

// Makes the exception that is being handled this thread's last error.
lull_code ReportException(const lull_hooks* hooks);

// Runs `action`, which returns a lull_code or nothing.
template <class Action>
lull_code Guarded(const lull_hooks* hooks, Action action) {
  try {
    if (IsForkedChild()) RefuseForkedChild();
    if constexpr (std::is_void_v<decltype(action())>) {
      action();
      return LULL_OK;
    } else {
      return action();
    }
  } catch (const std::exception&) {
    return ReportException(hooks);
  }
}

// The same for an action that takes the client.
template <class Action>
lull_code With(lull_client* client, Action action) {
  return Guarded(client != nullptr ? &client->hooks : nullptr,
                 [&] { return action(*Given(client, "client")); });
}

}  // namespace lull
