#include "fork.h"

#include <mutex>

#include "wire/fault.h"

namespace lull {

void NoteUseOfGrpc() {
  static std::once_flag once;
  std::call_once(once, [] { pthread_atfork(nullptr, nullptr, [] { forked_after_use = true; }); });
}

void RefuseForkedChild() {
  throw Fault(v1::CODE_UNSUPPORTED,
              "this process was forked from one that uses Lull, and gRPC does not survive that; "
              "fork before the first use, or exec");
}

}  // namespace lull
