// Part of <lull/lull.hpp>: a task in a worker's hands, and a result.
#pragma once

#include <lull/lull.h>
#include <lull/payload.hpp>

#include <exception>
#include <utility>

namespace lull {
inline namespace api {

// A held task. Destroyed without Finish or Fail, it fails. Its data lives until it ends.
class Task : public Readable<Task> {
 public:
  Task(lull_client* client, const lull_task& task) : client_(client), task_(task) {}
  Task(Task&& other) noexcept
      : client_(std::exchange(other.client_, nullptr)), task_(other.task_) {}
  Task& operator=(Task other) noexcept {
    std::swap(client_, other.client_);
    std::swap(task_, other.task_);
    return *this;
  }
  ~Task() {
    if (client_ == nullptr) return;
    // C++ shows an exception's message only to a handler, which is what Run is for.
    lull_fail(client_, id(),
              std::uncaught_exceptions() > 0 ? "an exception left the task's scope"
                                             : "the task was dropped without Finish or Fail");
  }

  lull_id id() const { return task_.id; }
  int attempt() const { return task_.attempt; }
  int queue() const { return task_.queue; }

  void Finish(Payload result = {}) {
    Check(lull_finish(Held(), id(), result.data, result.size));
    client_ = nullptr;
  }

  void Fail(Name why) {
    Check(lull_fail(Held(), id(), why));
    client_ = nullptr;
  }

  // Finishes the task with what `function(task)` returns, unless that ends it itself. An exception
  // fails the task with its message, and goes no further.
  template <class Function>
  void Run(Function&& function) {
    try {
      if constexpr (std::is_void_v<std::invoke_result_t<Function, Task&>>) {
        function(*this);
        if (client_ != nullptr) Finish();
      } else {
        const auto& result = function(*this);
        if (client_ != nullptr) Finish(result);
      }
    } catch (const std::exception& error) {
      if (client_ == nullptr) throw;
      Fail(std::string(error.what()));
    }
  }

 private:
  friend class Client;
  friend class Readable<Task>;

  lull_client* Held() const {
    if (client_ == nullptr) throw Error(LULL_INVALID, "the task has been ended already");
    return client_;
  }

  std::string_view bytes() const {
    Held();
    return {static_cast<const char*>(task_.data), task_.size};
  }

  lull_client* client_;
  lull_task task_;
};

// Its data lives until the client's next result. Reading it later throws an Error, and so does
// reading that of a task that is not done, with the reason.
class Result : public Readable<Result> {
 public:
  // `age` is the client's count of the times that it has given results.
  Result(const lull_result& result, const uint64_t* age)
      : result_(result), age_(age), born_(*age) {}

  lull_id id() const { return result_.id; }
  lull_id parent() const { return result_.parent; }
  size_t index() const { return result_.index; }
  lull_outcome outcome() const { return result_.outcome; }
  bool done() const { return outcome() == LULL_DONE; }

  // Why it is not done.
  std::string_view reason() const {
    if (outcome() == LULL_FAILED) return Data();
    return done() ? "" : "its queue was stopped";
  }

 private:
  friend class Readable<Result>;

  std::string_view bytes() const {
    if (!done()) {
      throw Error(LULL_INVALID,
                  "task " + std::to_string(index()) + " has no result: " + std::string(reason()));
    }
    return Data();
  }

  std::string_view Data() const {
    if (*age_ != born_) {
      throw Error(LULL_INVALID,
                  "a result's data lasts only until the next result; copy it out first");
    }
    return {static_cast<const char*>(result_.data), result_.size};
  }

  lull_result result_;
  const uint64_t* age_;
  uint64_t born_;
};

}  // namespace api
}  // namespace lull
