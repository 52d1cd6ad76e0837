#include "boundary.h"

#include "wire/text.h"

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

lull_code lull::ReportException(const lull_hooks* hooks) {
  lull_code code = LULL_SYSTEM;
  try {
    throw;
  } catch (const Fault& fault) {
    code = static_cast<lull_code>(fault.code());
    last_error = fault.what();
  } catch (const std::bad_alloc&) {
    last_error = "out of memory";
  } catch (const std::exception& error) {
    last_error = Printable(error.what());
  }
  if (hooks != nullptr && hooks->on_error != nullptr) hooks->on_error(code);
  return code;
}
