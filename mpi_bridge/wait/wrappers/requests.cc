// Starting, waiting for, testing and freeing requests.
#include "wrappers/requests.h"

#include <map>
#include <mutex>
#include <span>

#include "sleep/waiter.h"
#include "wrappers/wrap.h"

namespace lull::wait {
namespace {

struct Unfinished {
  uint64_t number;  // in order of tracking
  SendInfo send;
  Transfer transfer;
};

struct Table {
  std::mutex mutex;
  // MPI may free a handle in one thread's call, and give it to another before the first looks it
  // up.
  std::multimap<Handle, Unfinished> unfinished;
  std::map<Handle, SendInfo> persistent;
};

Table& Tracked() {
  static Table& table = *new Table;
  return table;
}

// A bit for each unfinished handle, by hash, which clears most calls without the table and its
// lock.
std::atomic<uint64_t> filter = 0;
std::atomic<uint64_t> last_number = 0;

uint64_t BitOf(Handle request) { return uint64_t{1} << (request.bits * 0x9e3779b97f4a7c15 >> 58); }

bool MayBeTracked(int count, Handles requests) {
  const uint64_t bits = filter.load(std::memory_order_relaxed);
  if (bits == 0 || requests.array == nullptr) return false;
  for (int at = 0; at < count; ++at) {
    if ((bits & BitOf(requests[at])) != 0) return true;
  }
  return false;
}

// Remembers the handles that a call is given, to end the transfers of those that it completes.
class Completing {
 public:
  Completing(int count, Handles requests) : requests_(requests), number_(last_number) {
    if (!MayBeTracked(count, requests)) return;
    if (count > kFew) many_.resize(count);
    before_ = {count > kFew ? many_.data() : few_.data(), static_cast<size_t>(count)};
    for (int at = 0; at < count; ++at) before_[at] = requests[at].bits;
  }

  void Settle() const {
    if (before_.empty()) return;
    Table& table = Tracked();
    const std::lock_guard lock(table.mutex);
    for (size_t at = 0; at < before_.size(); ++at) {
      const Handle request{before_[at]};
      const auto entry = table.unfinished.lower_bound(request);
      if (entry == table.unfinished.end() || entry->first != request ||
          entry->second.number > number_) {
        continue;
      }
      if (requests_[static_cast<int64_t>(at)] == abi.request_null ||
          (table.persistent.contains(request) && IsComplete(request))) {
        table.unfinished.erase(entry);
        if (table.unfinished.empty()) filter = 0;
      }
    }
  }

 private:
  static constexpr int kFew = 16;

  Handles requests_;
  uint64_t number_;
  std::span<uint64_t> before_;
  std::array<uint64_t, kFew> few_;  // not of handles, which would be cleared on each call
  std::vector<uint64_t> many_;
};

template <class Call>
int Await(int count, Handles requests, Call call) {
  const Completing completing(count, requests);
  const int code = waiter.During(Wait(), call);
  completing.Settle();
  return code;
}

template <class Call>
int Test(int count, Handles requests, const int* found, Call call) {
  const Completing completing(count, requests);
  return RunPoll(found, [&] {
    const int code = call();
    if (code != kSuccess || *found != 0) completing.Settle();
    return code;
  });
}

int Started(int code, int count, Handles requests) {
  for (int at = 0; at < count && code == kSuccess; ++at) {
    std::unique_lock lock(Tracked().mutex);
    const auto known = Tracked().persistent.find(requests[at]);
    if (known == Tracked().persistent.end()) {  // a persistent collective, or a partitioned send
      process.may_miss_rings = true;
      node.RingAll();
      node.Ring(kSomewhere);
      continue;
    }
    const SendInfo send = known->second;
    lock.unlock();
    for (const SlotId receiver : send.receivers) {
      send.buffered ? NoteUnseenSend(receiver, send.bytes) : node.Ring(receiver);
    }
    if (!send.receivers.empty() && !IsComplete(requests[at])) Track(requests[at], send);
  }
  RingPartners();
  return code;
}

template <class Call>
int Free(Handles request, Call call) {
  if (request.array == nullptr) return call();
  std::unique_lock lock(Tracked().mutex);
  Tracked().persistent.erase(request[0]);
  const auto entry = Tracked().unfinished.extract(request[0]);
  lock.unlock();
  if (entry) {
    const SendInfo& send = entry.mapped().send;
    for (const SlotId receiver : send.receivers) NoteUnseenSend(receiver, send.bytes);
  }
  return call();
}

// Another thread may be waiting for the request.
int RingSelf(int code) {
  node.own().bell.Ring();
  RingPartners();
  return code;
}

}  // namespace

bool IsComplete(Handle request) {
  int complete = 0;
  return Pmpi<"MPI_Request_get_status">(request, &complete, abi.status_ignore) != kSuccess ||
         complete != 0;
}

void Track(Handle request, SendInfo send) {
  if (send.receivers.empty() || send.receivers.front() == kNobody) return;
  Transfer transfer(send);
  const std::lock_guard lock(Tracked().mutex);
  Tracked().unfinished.emplace(request,
                               Unfinished{++last_number, std::move(send), std::move(transfer)});
  filter |= BitOf(request);
}

void TrackPersistent(Handle request, SendInfo send) {
  const std::lock_guard lock(Tracked().mutex);
  Tracked().persistent[request] = std::move(send);
}

// clang-format off
WRAP(MPI_Wait, (request, status), Await(1, request, call))
WRAP(MPI_Waitall, (count, requests, statuses), Await(count, requests, call))
WRAP(MPI_Waitany, (count, requests, index, status), Await(count, requests, call))
WRAP(MPI_Waitsome, (count, requests, done, indexes, statuses), Await(count, requests, call))

#define WRAP_TEST(name, count, requests, parameters)                                 \
  LULL_WRAP(int, true, PollsMatter() || MayBeTracked(count, requests), name, parameters, \
            Test(count, requests, found, call))
WRAP_TEST(MPI_Test, 1, request, (request, found, status))
WRAP_TEST(MPI_Testall, count, requests, (count, requests, found, statuses))
WRAP_TEST(MPI_Testany, count, requests, (count, requests, index, found, status))
WRAP_TEST(MPI_Testsome, count, requests, (count, requests, found, indexes, statuses))
WRAP_POLL(MPI_Request_get_status, (request, found, status))
WRAP_POLL(MPI_Request_get_status_all, (count, requests, found, statuses))
WRAP_POLL(MPI_Request_get_status_any, (count, requests, index, found, status))
WRAP_POLL(MPI_Request_get_status_some, (count, requests, found, indexes, statuses))

WRAP(MPI_Start, (request), Started(call(), 1, request))
WRAP(MPI_Startall, (count, requests), Started(call(), count, requests))
WRAP(MPI_Request_free, (request), Free(request, call))
WRAP(MPI_Cancel, (request), RingSelf(call()))
WRAP(MPI_Grequest_complete, (request), RingSelf(call()))
// clang-format on

}  // namespace lull::wait
