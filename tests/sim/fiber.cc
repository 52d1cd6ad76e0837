#include "fiber.h"

#include <array>
#include <utility>
#include <vector>

// AddressSanitizer must be told of each change of stack. These are null without it.
extern "C" [[gnu::weak]] void __sanitizer_start_switch_fiber(void**, const void*, size_t);
extern "C" [[gnu::weak]] void __sanitizer_finish_switch_fiber(void*, const void**, size_t*);

namespace lull::sim {

struct Fiber::Stack {
  // Fresh pages would cost more than the rest of a history.
  static std::vector<std::unique_ptr<Stack>>& Spares() {
    static std::vector<std::unique_ptr<Stack>> spares;
    return spares;
  }

  alignas(64) std::array<char, 512 << 10> bytes;
};

namespace {

Fiber* starting = nullptr;

void BeginSwitch(const void* stack, size_t size) {
  if (__sanitizer_start_switch_fiber != nullptr)
    __sanitizer_start_switch_fiber(nullptr, stack, size);
}

void EndSwitch(const void** stack_before, size_t* size_before) {
  if (__sanitizer_finish_switch_fiber == nullptr) return;
  __sanitizer_finish_switch_fiber(nullptr, stack_before, size_before);
}

}  // namespace

Fiber::Fiber(std::function<void()> body) : body_(std::move(body)) {
  auto& spares = Stack::Spares();
  if (spares.empty()) spares.push_back(std::make_unique_for_overwrite<Stack>());
  stack_ = std::move(spares.back());
  spares.pop_back();
  getcontext(&own_);
  own_.uc_stack = {.ss_sp = stack_->bytes.data(), .ss_flags = 0, .ss_size = stack_->bytes.size()};
  own_.uc_link = &caller_;
  makecontext(&own_, Main, 0);
}

Fiber::~Fiber() {
  unwinding_ = true;
  if (started_ && !done_) Resume();
  Stack::Spares().push_back(std::move(stack_));
}

void Fiber::Main() {
  Fiber& self = *starting;
  EndSwitch(&self.caller_stack_, &self.caller_stack_size_);
  try {
    self.body_();
  } catch (const Unwind&) {
    self.failure_ = nullptr;
  } catch (...) {
    self.failure_ = std::current_exception();
  }
  self.done_ = true;
  BeginSwitch(self.caller_stack_, self.caller_stack_size_);
}

void Fiber::Resume() {
  started_ = true;
  starting = this;
  BeginSwitch(stack_->bytes.data(), stack_->bytes.size());
  swapcontext(&caller_, &own_);
  EndSwitch(nullptr, nullptr);
  if (failure_ && !unwinding_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void Fiber::Yield() {
  BeginSwitch(caller_stack_, caller_stack_size_);
  swapcontext(&own_, &caller_);
  EndSwitch(&caller_stack_, &caller_stack_size_);
  if (unwinding_) throw Unwind();
}

}  // namespace lull::sim
