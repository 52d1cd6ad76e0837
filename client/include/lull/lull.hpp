// Lull's C++20 API, a header-only wrapper. lull.h states what each call means; this file says only
// what differs. Errors are thrown as lull::Error. MPI programs include <lull/mpi.hpp>.
#pragma once

#if __cplusplus < 202002L
#error "<lull/lull.hpp> needs C++20; compile with -std=c++20, or use <lull/lull.h>"
#endif

#include <lull/lull.h>
#include <lull/payload.hpp>
#include <lull/task.hpp>

#include <chrono>
#include <iterator>
#include <memory>
#include <optional>
#include <vector>

namespace lull {
inline namespace api {

using Seconds = std::chrono::duration<double>;
inline constexpr Seconds kForever{LULL_FOREVER};
using Options = lull_options;

// What a wait gave: a value, the end, or a timeout.
template <class T>
class Awaited : public std::optional<T> {
 public:
  explicit Awaited(lull_code code) : code_(code) {}
  bool finished() const { return code_ == LULL_FINISHED; }
  bool timed_out() const { return code_ == LULL_TIMEOUT; }

 private:
  lull_code code_;
};

// A single-pass range over what `next` gives, up to the end.
template <class Next>
class Stream {
 public:
  using Item = typename std::invoke_result_t<Next>::value_type;

  struct iterator {
    using value_type = Item;
    using difference_type = std::ptrdiff_t;

    Item&& operator*() const { return std::move(*stream->item_); }
    iterator& operator++() {
      stream->Advance();
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t /*end*/) const { return !stream->item_; }

    Stream* stream;
  };

  explicit Stream(Next next) : next_(std::move(next)) {}
  iterator begin() {
    Advance();
    return {this};
  }
  std::default_sentinel_t end() const { return {}; }

 private:
  void Advance() {
    item_.reset();  // a task must be ended before the next is asked for
    item_ = next_();
  }

  Next next_;
  std::optional<Item> item_;
};

// One member. It detaches when it is destroyed, as by lull_release, and must outlive its Tasks and
// Results.
class Client {
 public:
  // Takes over a client from the C API.
  explicit Client(lull_client* client) : client_(client, lull_release) {}

  static Client Create(Name job = nullptr) { return Made(lull_create, job); }
  static Client Connect(Name job) { return Made(lull_connect, job); }

  Client Clone() { return Made(lull_clone, get()); }

  // For the functions above and in <lull/mpi.hpp>.
  template <class Make, class... Arguments>
  static Client Made(Make make, const Arguments&... arguments) {
    lull_client* client = nullptr;
    Check(make(arguments..., &client));
    return Client(client);
  }

  lull_id Submit(Name queue, Payload task, const Options& options = {}) {
    lull_id id = 0;
    Check(lull_submit(get(), queue, task.data, task.size, &options, &id));
    return id;
  }

  // One task for each element. Their ids are consecutive; returns the first.
  template <std::ranges::forward_range Range>
  lull_id SubmitMany(Name queue, const Range& tasks, const Options& options = {}) {
    Lay(tasks);
    ids_.resize(bytes_.size());
    Check(lull_submit_many(get(), queue, bytes_.data(), bytes_.size(), &options, ids_.data()));
    return ids_.empty() ? 0 : ids_.front();
  }

  Awaited<Task> Take(Name queue, Seconds timeout = kForever) {
    lull_task task;
    return Given<Task>(lull_take(get(), queue, timeout.count(), &task), get(), task);
  }

  Awaited<Task> TakeAny(const std::vector<Name>& queues, Seconds timeout = kForever) {
    const std::vector<const char*> names(queues.begin(), queues.end());
    lull_task task;
    return Given<Task>(lull_take_any(get(), names.data(), names.size(), timeout.count(), &task),
                       get(), task);
  }

  Awaited<std::vector<Task>> TakeMany(Name queue, size_t most, Seconds timeout = kForever) {
    tasks_.resize(most);
    size_t count = 0;
    auto tasks = Given<std::vector<Task>>(
        lull_take_many(get(), queue, timeout.count(), tasks_.data(), most, &count));
    if (tasks) tasks->reserve(count);
    for (size_t at = 0; at < count; ++at) tasks->emplace_back(get(), tasks_[at]);
    return tasks;
  }

  // Finishes each task with the result at its position.
  template <std::ranges::forward_range Range>
  void FinishMany(std::span<Task> tasks, const Range& results) {
    Lay(results);
    if (bytes_.size() != tasks.size()) throw Error(LULL_INVALID, "give one result for each task");
    ids_.resize(tasks.size());
    for (size_t at = 0; at < tasks.size(); ++at) ids_[at] = tasks[at].id();
    Check(lull_finish_many(get(), ids_.data(), bytes_.data(), ids_.size()));
    for (Task& task : tasks) task.client_ = nullptr;
  }

  // for (lull::Task task : client.Tasks("cases")) task.Finish(Solve(task.As<Case>()));
  auto Tasks(Name queue) {
    return Stream([this, name = queue.Copy()] { return Take(name); });
  }

  // Runs every task of the queue, as Task::Run does.
  template <class Function>
  void Work(Name queue, Function function) {
    while (auto task = Take(queue)) task->Run(function);
  }

  Awaited<Result> Collect(Name queue, Seconds timeout = kForever) {
    lull_result result;
    return Given<Result>(Aged(lull_collect(get(), queue, timeout.count(), &result)), result,
                         age_.get());
  }

  // The span lives as long as the results' data.
  Awaited<std::span<const Result>> CollectMany(Name queue, size_t most,
                                               Seconds timeout = kForever) {
    raw_results_.resize(most);
    size_t count = 0;
    const lull_code code =
        lull_collect_many(get(), queue, timeout.count(), raw_results_.data(), most, &count);
    if (Aged(code) == LULL_OK) Wrap(count);
    return Given<std::span<const Result>>(code, results_);
  }

  // for (lull::Result result : client.Results("cases")) Use(result.index(), result.As<double>());
  auto Results(Name queue) {
    return Stream([this, name = queue.Copy()] { return Collect(name); });
  }

  Result Call(Name queue, Payload request) { return *Call(queue, request, kForever); }
  Awaited<Result> Call(Name queue, Payload request, Seconds timeout) {
    lull_result result;
    return Given<Result>(
        Aged(lull_call(get(), queue, request.data, request.size, timeout.count(), &result)), result,
        age_.get());
  }

  template <std::ranges::forward_range Range>
  std::vector<Result> Map(Name queue, const Range& tasks) {
    Lay(tasks);
    raw_results_.resize(bytes_.size());
    Check(Aged(lull_map(get(), queue, bytes_.data(), bytes_.size(), raw_results_.data())));
    Wrap(raw_results_.size());
    return std::exchange(results_, {});
  }

  int Descriptor(Name queue, lull_awaited awaited) {
    int fd = -1;
    Check(lull_descriptor(get(), queue, awaited, &fd));
    return fd;
  }

  double Get(Name name, double if_unset = 0) {
    Check(lull_value_get(get(), name, &if_unset));
    return if_unset;
  }
  void Set(Name name, double value, const Options& options = {}) {
    Check(lull_value_set(get(), name, value, &options));
  }
  void Add(Name name, double value, const Options& options = {}) {
    Check(lull_value_add(get(), name, value, &options));
  }
  void Min(Name name, double value, const Options& options = {}) {
    Check(lull_value_min(get(), name, value, &options));
  }
  void Max(Name name, double value, const Options& options = {}) {
    Check(lull_value_max(get(), name, value, &options));
  }

  void Stop(Name queue) { Check(lull_stop(get(), queue)); }
  void SetAttempts(Name queue, int attempts) { Check(lull_set_attempts(get(), queue, attempts)); }
  void KeepOpen(Name queue, bool keep = true) { Check(lull_keep_open(get(), queue, keep ? 1 : 0)); }
  void Close(Name queue) { Check(lull_close(get(), queue)); }
  void Sync() { Check(lull_sync(get())); }
  // As the destructor, but throws an error.
  void Detach() { Check(lull_detach(client_.release())); }

  lull_client* get() const { return client_.get(); }

 private:
  template <class T, class... Arguments>
  static Awaited<T> Given(lull_code code, const Arguments&... arguments) {
    Awaited<T> awaited(Check(code));
    if (code == LULL_OK) awaited.emplace(arguments...);
    return awaited;
  }

  lull_code Aged(lull_code code) {
    if (code == LULL_OK) ++*age_;
    return code;
  }

  void Wrap(size_t count) {
    results_.clear();
    for (size_t at = 0; at < count; ++at) results_.emplace_back(raw_results_[at], age_.get());
  }

  template <class Range>
  void Lay(const Range& payloads) {
    static_assert(std::is_lvalue_reference_v<std::ranges::range_reference_t<const Range>>,
                  "the elements must be stored somewhere; copy a view into a vector first");
    bytes_.resize(std::ranges::distance(payloads));
    lull_bytes* place = bytes_.data();
    for (const auto& payload : payloads) *place++ = Payload(payload);
  }

  std::unique_ptr<lull_client, void (*)(lull_client*)> client_;
  std::unique_ptr<uint64_t> age_ = std::make_unique<uint64_t>();
  // Room for the batch forms, kept so that they do not allocate.
  std::vector<lull_bytes> bytes_;
  std::vector<lull_id> ids_;
  std::vector<lull_task> tasks_;
  std::vector<lull_result> raw_results_;
  std::vector<Result> results_;
};

}  // namespace api
}  // namespace lull
