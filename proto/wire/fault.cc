#include "wire/fault.h"

#include "wire/text.h"

namespace lull {

Fault AsFault(const std::exception& error) {
  if (const auto* fault = dynamic_cast<const Fault*>(&error)) return *fault;
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr) {
    return {v1::CODE_SYSTEM, "out of memory"};
  }
  // That is all that std::thread says.
  const auto* system = dynamic_cast<const std::system_error*>(&error);
  if (system != nullptr && system->code() == std::errc::resource_unavailable_try_again) {
    return {v1::CODE_SYSTEM,
            "cannot start a thread: the limit on processes or on memory is reached; raise "
            "`ulimit -u` or `ulimit -v`"};
  }
  return {v1::CODE_SYSTEM, "{}", Printable(error.what())};
}

}  // namespace lull
