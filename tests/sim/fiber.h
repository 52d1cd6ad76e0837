// A function with a stack of its own, so that code which blocks can be run a step at a time.
#pragma once

#include <ucontext.h>

#include <exception>
#include <functional>
#include <memory>

namespace lull::sim {

class Fiber {
 public:
  // It does not start until Resume.
  explicit Fiber(std::function<void()> body);
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  // Unwinds its stack, by an exception that is no std::exception.
  ~Fiber();

  // Runs it until it yields or ends. Throws what has left its body.
  void Resume();
  // From within, and not from a catch block.
  void Yield();
  bool done() const { return done_; }

 private:
  struct Unwind {};
  struct Stack;

  static void Main();

  std::function<void()> body_;
  std::unique_ptr<Stack> stack_;
  ucontext_t own_{};
  ucontext_t caller_{};
  const void* caller_stack_ = nullptr;
  size_t caller_stack_size_ = 0;
  bool started_ = false;
  bool done_ = false;
  bool unwinding_ = false;
  std::exception_ptr failure_;
};

}  // namespace lull::sim
