// The ways in which a member gets results.
#include "client.h"
#include "wire/rules.h"

namespace lull {
namespace {

lull_result ResultAt(const v1::Results& results, const Parcel& bytes, int at) {
  return {.id = results.ids(at),
          .parent = ParentAt(results, at),
          .index = results.indexes(at),
          .outcome = static_cast<lull_outcome>(results.outcomes(at)),
          .data = bytes[at].data(),
          .size = bytes[at].size()};
}

}  // namespace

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
  Account& account = AccountFor(queue);
  v1::Results& pack = account.results;
  if (account.received >= pack.position() + pack.ids_size()) {
    v1::Collect& collect = *session_.next().mutable_collect();
    collect.mutable_queue()->assign(queue);
    collect.set_received(account.received);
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
  const auto first = static_cast<int>(account.received - pack.position());
  count = std::min<size_t>(results.size(), pack.ids_size() - first);
  for (size_t at = 0; at < count; ++at) {
    results[at] = ResultAt(pack, *account.result_bytes, first + static_cast<int>(at));
  }
  account.received += count;
  if (account.received == pack.position() + pack.ids_size()) {
    // The program may never collect here again. The receipt goes with whatever it sends next.
    v1::Results().Swap(&pack);
    account.result_bytes.reset();
    v1::Receipt& receipt = *session_.next().add_updates()->mutable_receipt();
    receipt.mutable_queue()->assign(queue);
    receipt.set_received(account.received);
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
  if (const Account& account = AccountFor(queue); account.received < account.submitted) {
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
  AccountFor(queue);
  CheckPayloads("task", {&request, 1});
  v1::Call& call = *session_.next().mutable_call();
  call.mutable_queue()->assign(queue);
  call.mutable_data()->assign(View(request));
  call.set_id(next_id_++ | kCallBit);
  v1::Reply& reply = AskWithin(seconds);
  if (reply.code() != v1::CODE_OK) return static_cast<lull_code>(reply.code());
  auto bytes = std::make_shared<const Parcel>(*reply.mutable_results()->mutable_payloads());
  result = ResultAt(reply.results(), *bytes, 0);
  latest_results_ = std::move(bytes);
  return LULL_OK;
}

}  // namespace lull
