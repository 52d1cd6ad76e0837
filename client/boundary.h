// Where C meets C++: the client behind the opaque pointer, and Faults turned into codes.
#pragma once

#include <lull/bridge.h>

#include "at_exit.h"
#include "client.h"
#include "fork.h"

struct lull_client : lull::Client {
  lull_client(lull::v1::Address broker, lull::v1::Join join)
      : Client(std::move(broker), std::move(join)) {
    lull::SyncAtExit(*this);
  }
  ~lull_client() { lull::ForgetAtExit(*this); }

  // A call has given the program the error that ended the membership.
  std::atomic<bool> knows_of_end = false;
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

// Makes the exception this thread's last error.
lull_code Report(const std::exception& error, const lull_hooks* hooks);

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
  } catch (const std::exception& error) {
    return Report(error, hooks);
  }
}

// The same for an action that takes the client.
template <class Action>
lull_code With(lull_client* client, Action action) {
  return Guarded(client != nullptr ? &client->hooks : nullptr, [&] {
    Given(client, "client");
    try {
      return action(*client);
    } catch (const std::exception&) {
      client->knows_of_end = client->session().has_ended();
      throw;
    }
  });
}

}  // namespace lull
