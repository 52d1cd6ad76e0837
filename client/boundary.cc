#include "boundary.h"

namespace {

thread_local std::string last_error;

}  // namespace

const char* lull_error(void) { return last_error.c_str(); }

lull_code lull_bridge_fail(lull_code code, const char* message) {
  last_error = message;
  return code;
}

lull_code lull_return_errors(lull_client* client) {
  return lull::With(client, [](lull_client& self) { self.hooks.on_error = nullptr; });
}

void lull_bridge_hook(lull_client* client, const lull_hooks* hooks) { client->hooks = *hooks; }

lull_code lull::Report(const std::exception& error, const lull_hooks* hooks) {
  const Fault fault = AsFault(error);
  const auto code = static_cast<lull_code>(fault.code());
  last_error = fault.what();
  if (hooks != nullptr && hooks->on_error != nullptr) hooks->on_error(code);
  return code;
}
