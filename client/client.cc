#include "client.h"

#include "socket_transport.h"
#include "wire/rules.h"
#include "wire/text.h"

namespace lull {
namespace {

constexpr size_t kBytesPerTask = 12;  // on the wire, beside its data
constexpr size_t kRunBytes = 256 << 10;

bool Continues(const v1::Submit& submit, std::string_view queue, double priority) {
  return submit.queue() == queue && submit.priority() == priority;
}

v1::Submit& Address(v1::Submit& submit, std::string_view queue, double priority) {
  submit.mutable_queue()->assign(queue);
  submit.set_priority(priority);
  return submit;
}

lull_result ResultAt(const v1::Results& results, const Parcel& bytes, int at) {
  return {.id = results.ids(at),
          .parent = ParentAt(results, at),
          .index = results.indexes(at),
          .outcome = static_cast<lull_outcome>(results.outcomes(at)),
          .data = bytes[at].data(),
          .size = bytes[at].size()};
}

}  // namespace

Client::Client(v1::Address broker, v1::Join join)
    : Client(std::make_unique<SocketTransport>(std::move(broker)), std::move(join)) {
  ShowNotice();
}

Client::Client(std::unique_ptr<Transport> transport, v1::Join join)
    : session_(std::move(transport), std::move(join),
               [this](v1::Returned& returned) {
                 for (const auto& [id, held] : held_) returned.add_held(id);
               }),
      next_id_(session_.welcome().first_id()),
      accounts_(session_.welcome().seat()) {}

void Client::Leave() {
  session_.Leave();
  ShowNotice();
}

void Client::ShowNotice() {
  const std::string notice = session_.TakeNotice();
  if (!notice.empty()) std::fprintf(stderr, "lull: %s\n", notice.c_str());
}

// Not while a task has children, whose ids must ascend.
void Client::WrapIds() {
  const TaskId within = WithinOwnRange(session_.welcome().first_id(), next_id_);
  if (within != next_id_ &&
      std::ranges::none_of(held_, [](const auto& entry) { return !!entry.second.offspring; })) {
    next_id_ = within;
  }
}

uint64_t Client::CheckPayloads(std::string_view noun, std::span<const lull_bytes> payloads) const {
  const uint64_t limit = session_.welcome().max_task_size();
  uint64_t total = 0;
  for (const lull_bytes& payload : payloads) {
    if (payload.size > limit) CheckSize(noun, payload.size, limit);
    if (payload.data == nullptr && payload.size > 0) {
      throw Fault(v1::CODE_INVALID, "the {}'s data is null, but its size is {}", noun,
                  payload.size);
    }
    total += payload.size + kBytesPerTask;
  }
  return total;
}

// Null if the member acts for itself.
Client::Offspring* Client::OffspringOf(lull_id parent, uint64_t more_bytes) {
  if (parent == LULL_NO_PARENT || (parent == 0 && held_.empty())) return nullptr;
  if (parent == 0 && held_.size() > 1) {
    throw Fault(
        v1::CODE_INVALID,
        "this member holds {} tasks; name the parent in the options, or give LULL_NO_PARENT",
        held_.size());
  }
  const auto found = parent == 0 ? held_.begin() : held_.find(parent);
  if (found == held_.end()) RefuseUnheldTask(parent);
  std::unique_ptr<Offspring>& offspring = found->second.offspring;
  const uint64_t bytes = more_bytes + (offspring ? offspring->bytes : 0);
  CheckSize("a task's offspring", bytes, MaxOffspringSize(session_.welcome().max_task_size()));
  if (!offspring) offspring = std::make_unique<Offspring>();
  offspring->bytes = bytes;
  return offspring.get();
}

v1::Update* Client::LastUpdate() {
  auto& updates = *session_.next().mutable_updates();
  return updates.empty() ? nullptr : &*updates.rbegin();
}

TaskId Client::Submit(std::string_view queue, std::span<const lull_bytes> tasks,
                      const lull_options& options) {
  const auto lock = session_.Enter();
  QueueAccount& account = accounts_.For(queue);
  CheckNumber("priority", options.priority);
  const uint64_t bytes = CheckPayloads("task", tasks);
  if (tasks.empty()) return 0;

  WrapIds();
  if (Offspring* offspring = OffspringOf(options.parent, bytes + queue.size() + kBytesPerTask)) {
    auto& children = *offspring->finish->mutable_children();
    if (children.empty() || !Continues(*children.rbegin(), queue, options.priority) ||
        children.rbegin()->first_id() + children.rbegin()->tasks().sizes_size() != next_id_) {
      Address(*children.Add(), queue, options.priority).set_first_id(next_id_);
    }
    for (const lull_bytes& task : tasks) Append(*children.rbegin()->mutable_tasks(), View(task));
    return std::exchange(next_id_, next_id_ + tasks.size());
  }

  if (account.counts.closed != 0) RefuseClosedQueue(queue);
  for (auto task = tasks.begin(); task != tasks.end();) {
    v1::Update* update = LastUpdate();
    if (update == nullptr || !Continues(update->submit(), queue, options.priority)) {
      update = session_.next().add_updates();
      Address(*update->mutable_submit(), queue, options.priority);
    }
    v1::Payloads& payloads = *update->mutable_submit()->mutable_tasks();
    size_t run_bytes = 0;
    for (; task != tasks.end() && run_bytes < kRunBytes; ++task) {
      Append(payloads, View(*task));
      run_bytes += task->size + kBytesPerTask;
    }
    session_.Post(run_bytes);
  }
  return account.first_id +
         std::exchange(account.counts.submitted, account.counts.submitted + tasks.size());
}

void Client::Close(std::string_view queue) {
  const auto lock = session_.Enter();
  accounts_.For(queue).counts.closed = 1;
  session_.next().add_updates()->mutable_close()->assign(queue);
  session_.next().set_sync(true);
  session_.Ask();
}

void Client::Stop(std::string_view queue) {
  const auto lock = session_.Enter();
  accounts_.For(queue);
  v1::Update& update = *session_.next().add_updates();
  update.mutable_stop()->assign(queue);
  for (const auto& [id, held] : held_) update.add_spared(id);
  session_.Post(queue.size());
}

void Client::Configure(const v1::Configure& settings) {
  const auto lock = session_.Enter();
  accounts_.For(settings.queue());
  *session_.next().add_updates()->mutable_configure() = settings;
  session_.next().set_sync(true);
  session_.Ask();
}

void Client::Change(const v1::Change& change, lull_id parent) {
  const auto lock = session_.Enter();
  CheckName("value", change.name());
  CheckNumber("value", change.operand());
  const size_t bytes = change.name().size() + 2 * kBytesPerTask;
  if (Offspring* offspring = OffspringOf(parent, bytes)) {
    *offspring->finish->add_changes() = change;
  } else {
    *session_.next().add_updates()->mutable_change() = change;
    session_.Post(bytes);
  }
}

void Client::Get(std::string_view name, double& value) {
  const auto lock = session_.Enter();
  CheckName("value", name);
  session_.next().mutable_get()->assign(name);
  if (const v1::Reply& reply = session_.Ask(); reply.has_value()) value = reply.value();
}

void Client::Sync() {
  const auto lock = session_.Enter();
  session_.next().set_sync(true);
  session_.Ask();
}

v1::Reply& Client::AskWithin(double seconds) {
  if (seconds < kForeverSeconds) session_.next().set_seconds(seconds);
  for (auto& [what, watcher] : watchers_) watcher.Lower();
  v1::Reply& reply = session_.Ask();
  for (auto& [what, watcher] : watchers_) watcher.Resume();
  return reply;
}

int Client::Descriptor(std::string_view queue, bool results) {
  const auto lock = session_.Enter();
  v1::Join join = session_.NewJoin();
  v1::Join::Watch& watch = *join.mutable_watch();
  *watch.mutable_member() = session_.welcome().ticket();
  watch.mutable_queue()->assign(accounts_.For(queue).queue);
  watch.set_results(results);
  return watchers_.try_emplace({watch.queue(), results}, session_.broker(), join)
      .first->second.fd();
}

lull_code Client::Take(std::span<const char* const> queues, double seconds,
                       std::span<lull_task> tasks, size_t& count) {
  const auto lock = session_.Enter();
  CheckSeconds(seconds);
  for (const char* queue : queues) accounts_.For(queue);
  // A task that went to another while we were out of reach may come back to us. The program still
  // has it, so the take goes on.
  for (count = 0;; seconds = seconds < kForeverSeconds ? session_.seconds_left() : seconds) {
    v1::Take& take = *session_.next().mutable_take();
    for (const char* queue : queues) take.add_queues(queue);
    take.set_most(static_cast<uint32_t>(std::min<size_t>(tasks.size(), UINT32_MAX)));
    v1::Reply& reply = AskWithin(seconds);
    if (reply.code() != v1::CODE_OK) return static_cast<lull_code>(reply.code());
    const size_t fresh = Hold(*reply.mutable_tasks(), tasks);
    if (reply.tasks().confirm()) {
      session_.next().set_confirm(true);
      AskWithin(seconds < kForeverSeconds ? session_.seconds_left() : seconds);
    }
    count = fresh;
    if (count > 0) return LULL_OK;
  }
}

// Puts in `tasks` those that the member did not hold yet, and returns how many they are.
size_t Client::Hold(v1::Tasks& taken, std::span<lull_task> tasks) {
  const auto bytes = std::make_shared<const Parcel>(*taken.mutable_payloads());
  size_t count = 0;
  for (int at = 0; at < taken.ids_size(); ++at) {
    if (!held_.try_emplace(taken.ids(at), Held{bytes, nullptr}).second) continue;
    tasks[count++] = {.id = taken.ids(at),
                      .data = (*bytes)[at].data(),
                      .size = (*bytes)[at].size(),
                      .attempt = static_cast<int>(taken.attempts(at)),
                      .queue = static_cast<int>(taken.queue())};
  }
  return count;
}

void Client::CheckHeld(std::span<const lull_id> ids) const {
  for (const lull_id id : ids) {
    if (!held_.contains(id)) RefuseUnheldTask(id);
  }
  if (std::ranges::adjacent_find(ids, std::greater_equal()) == ids.end()) return;
  std::vector<lull_id> sorted(ids.begin(), ids.end());
  std::ranges::sort(sorted);
  if (const auto twice = std::ranges::adjacent_find(sorted); twice != sorted.end()) {
    throw Fault(v1::CODE_INVALID, "task {} is listed twice in one finish", *twice);
  }
}

void Client::Finish(std::span<const lull_id> ids, std::span<const lull_bytes> results,
                    bool failed) {
  const auto lock = session_.Enter();
  CheckHeld(ids);
  CheckPayloads("result", results);
  // One result may point into another task's data, so all of that stays until the end.
  absl::InlinedVector<std::shared_ptr<const Parcel>, 2> in_use;
  size_t run_bytes = 0;
  for (size_t at = 0; at < ids.size(); ++at) {
    Held held = std::move(held_.extract(ids[at]).mapped());
    if (in_use.empty() || in_use.back() != held.bytes) in_use.push_back(std::move(held.bytes));
    v1::Update* update = LastUpdate();
    if (held.offspring && !failed) {
      update = session_.next().add_updates();
      update->set_allocated_finish(held.offspring->finish.release());
      run_bytes += held.offspring->bytes;
    } else if (update == nullptr || !update->has_finish() || update->finish().failed() != failed ||
               !update->finish().children().empty() || !update->finish().changes().empty()) {
      update = session_.next().add_updates();
    }
    v1::Finish& finish = *update->mutable_finish();
    finish.set_failed(failed);
    finish.add_ids(ids[at]);
    Append(*finish.mutable_results(), View(results[at]));
    run_bytes += results[at].size + kBytesPerTask;
    if (run_bytes >= kRunBytes || at + 1 == ids.size()) session_.Post(std::exchange(run_bytes, 0));
  }
}

void Client::CheckNoChildrenIn(std::string_view queue) const {
  for (const auto& [id, held] : held_) {
    if (held.offspring &&
        std::ranges::count(held.offspring->finish->children(), queue, &v1::Submit::queue) != 0) {
      throw Fault(v1::CODE_INVALID,
                  "what this member submitted to \"{}\" belongs to a task that it still holds, and "
                  "starts when that is finished; to wait for it now, submit with LULL_NO_PARENT",
                  queue);
    }
  }
}

lull_code Client::Collect(std::string_view queue, double seconds, std::span<lull_result> results,
                          size_t& count) {
  const auto lock = session_.Enter();
  CheckSeconds(seconds);
  QueueAccount& account = accounts_.For(queue);
  v1::Results& pack = account.results;
  if (account.counts.received >= pack.position() + pack.ids_size()) {
    v1::Collect& collect = *session_.next().mutable_collect();
    collect.mutable_queue()->assign(queue);
    collect.set_received(account.counts.received);
    v1::Reply& reply = AskWithin(seconds);
    if (reply.code() != v1::CODE_OK) {
      if (reply.code() == v1::CODE_FINISHED) CheckNoChildrenIn(queue);
      return static_cast<lull_code>(reply.code());
    }
    account.result_bytes =
        std::make_shared<const Parcel>(*reply.mutable_results()->mutable_payloads());
    reply.mutable_results()->clear_payloads();
    pack = reply.results();
  }
  if (latest_results_ != account.result_bytes) latest_results_ = account.result_bytes;
  const auto first = static_cast<int>(account.counts.received - pack.position());
  count = std::min<size_t>(results.size(), pack.ids_size() - first);
  for (size_t at = 0; at < count; ++at) {
    results[at] = ResultAt(pack, *account.result_bytes, first + static_cast<int>(at));
  }
  account.counts.received += count;
  if (account.counts.received == pack.position() + pack.ids_size()) {
    // The program may never collect here again. The receipt goes with whatever it sends next.
    v1::Results().Swap(&pack);
    account.result_bytes.reset();
    v1::Receipt& receipt = *session_.next().add_updates()->mutable_receipt();
    receipt.mutable_queue()->assign(queue);
    receipt.set_received(account.counts.received);
  }
  return LULL_OK;
}

void Client::Map(std::string_view queue, std::span<const lull_bytes> tasks,
                 std::span<lull_result> results) {
  const auto refuse = [&] {
    return Fault(v1::CODE_INVALID,
                 "a map needs queue \"{}\" to itself, but other results of this member are due "
                 "there; collect them first, and put children in another queue",
                 queue);
  };
  if (const QueueAccount& account = accounts_.For(queue);
      account.counts.received < account.counts.submitted) {
    throw refuse();
  }
  const TaskId first = Submit(queue, tasks, {.parent = LULL_NO_PARENT});
  std::vector<std::shared_ptr<const void>> parcels;
  std::vector<lull_result> arrived(std::min<size_t>(tasks.size(), 4096));
  for (size_t missing = tasks.size(), count = 0; missing > 0; missing -= count) {
    if (Collect(queue, LULL_FOREVER, arrived, count) != LULL_OK) throw refuse();
    parcels.push_back(latest_results_);
    for (const lull_result& result : std::span(arrived).first(count)) {
      if (result.id - first >= tasks.size()) throw refuse();
      results[result.id - first] = result;
    }
  }
  latest_results_ = std::make_shared<decltype(parcels)>(std::move(parcels));
}

lull_code Client::Call(std::string_view queue, lull_bytes request, double seconds,
                       lull_result& result) {
  const auto lock = session_.Enter();
  CheckSeconds(seconds);
  accounts_.For(queue);
  CheckPayloads("task", {&request, 1});
  v1::Call& call = *session_.next().mutable_call();
  call.mutable_queue()->assign(queue);
  call.mutable_data()->assign(View(request));
  WrapIds();
  call.set_id(next_id_++ | kCallBit);
  v1::Reply& reply = AskWithin(seconds);
  if (reply.code() != v1::CODE_OK) return static_cast<lull_code>(reply.code());
  auto bytes = std::make_shared<const Parcel>(*reply.mutable_results()->mutable_payloads());
  result = ResultAt(reply.results(), *bytes, 0);
  latest_results_ = std::move(bytes);
  return LULL_OK;
}

}  // namespace lull
