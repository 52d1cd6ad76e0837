// Starting, waiting for, testing and freeing requests.
#include "requests.h"

#include <mutex>
#include <span>
#include <unordered_map>

#include "polling.h"
#include "waiter.h"
#include "wrap.h"

namespace lull::wait {
namespace {

using Transfers = std::unordered_map<MPI_Request, std::pair<Cargo, Transfer>>;

struct Table {
  std::mutex mutex;
  Transfers unfinished;
  std::unordered_map<MPI_Request, Cargo> persistent;
};

Table& Tracked() {
  static Table& table = *new Table;
  return table;
}

std::atomic<int> unfinished_count = 0;

// Takes the entries of `requests` out of the table for the length of a call. MPI may free a handle
// in the call, and give it to another thread before we could look it up.
class Completing {
 public:
  Completing(int count, MPI_Request* requests) {
    if (unfinished_count.load(std::memory_order_relaxed) != 0 && requests != nullptr && count > 0) {
      Borrow({requests, static_cast<size_t>(count)});
    }
  }
  ~Completing() {
    if (!borrowed_.empty()) GiveBack();
  }

 private:
  struct Loan {
    MPI_Request* handle;
    bool persistent;
    Transfers::node_type entry;
  };

  void Borrow(std::span<MPI_Request> requests) {
    Table& table = Tracked();
    const std::lock_guard lock(table.mutex);
    for (MPI_Request& request : requests) {
      if (auto entry = table.unfinished.extract(request)) {
        borrowed_.push_back({&request, table.persistent.contains(request), std::move(entry)});
      }
    }
  }

  void GiveBack() {
    for (Loan& loan : borrowed_) {
      if (*loan.handle == MPI_REQUEST_NULL || (loan.persistent && IsComplete(*loan.handle))) {
        --unfinished_count;
      } else {
        const std::lock_guard lock(Tracked().mutex);
        Tracked().unfinished.insert(std::move(loan.entry));
      }
    }
  }

  std::vector<Loan> borrowed_;
};

class RequestWaiter final : public Waiter {
  // The request may be a one-sided one, which can need its target inside MPI.
  void OnSettled() override {
    if (process.windows > 0) node.RingAll();
  }
};

// Waits for all of the requests, or for any.
template <class Call>
int Await(bool all, int count, MPI_Request* requests, Call call) {
  const Completing completing(count, requests);
  const auto ready = [&] {
    bool any_active = false;
    for (int at = 0; at < count && requests != nullptr; ++at) {
      if (requests[at] == MPI_REQUEST_NULL) continue;
      any_active = true;
      if (IsComplete(requests[at]) != all) return !all;
    }
    return all || !any_active;
  };
  return RequestWaiter().During(ready, call);
}

template <class Call>
int Test(int count, MPI_Request* requests, const int* found, Call call) {
  const Completing completing(count, requests);
  return Polled(call(), found);
}

int Started(int code, int count, const MPI_Request* requests) {
  for (int at = 0; at < count && code == MPI_SUCCESS; ++at) {
    std::unique_lock lock(Tracked().mutex);
    const auto known = Tracked().persistent.find(requests[at]);
    if (known == Tracked().persistent.end()) {  // a persistent collective, or a partitioned send
      process.deaf = true;
      node.RingAll();
      continue;
    }
    const Cargo cargo = known->second;
    lock.unlock();
    for (const SlotId receiver : cargo.receivers) {
      cargo.buffered ? NoteUnseenSend(receiver, cargo.bytes) : node.Ring(receiver);
    }
    if (!cargo.receivers.empty() && !IsComplete(requests[at])) Track(requests[at], cargo);
  }
  RingPartners();
  return code;
}

template <class Call>
int Free(const MPI_Request* request, Call call) {
  if (request == nullptr) return call();
  std::unique_lock lock(Tracked().mutex);
  Tracked().persistent.erase(*request);
  const auto entry = Tracked().unfinished.extract(*request);
  lock.unlock();
  if (entry) {
    --unfinished_count;
    const Cargo& cargo = entry.mapped().first;
    for (const SlotId receiver : cargo.receivers) NoteUnseenSend(receiver, cargo.bytes);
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

bool IsComplete(MPI_Request request) {
  int complete = 0;
  return PMPI_Request_get_status(request, &complete, MPI_STATUS_IGNORE) != MPI_SUCCESS ||
         complete != 0;
}

void Track(MPI_Request request, Cargo cargo) {
  Transfer transfer(cargo.receivers, cargo.bytes);
  const std::lock_guard lock(Tracked().mutex);
  if (Tracked().unfinished.try_emplace(request, std::move(cargo), std::move(transfer)).second) {
    ++unfinished_count;
  }
}

void TrackPersistent(MPI_Request request, Cargo cargo) {
  const std::lock_guard lock(Tracked().mutex);
  Tracked().persistent[request] = std::move(cargo);
}

// clang-format off
WRAP(Wait, (request, status), Await(true, 1, request, call))
WRAP(Waitall, (count, requests, statuses), Await(true, count, requests, call))
WRAP(Waitany, (count, requests, index, status), Await(false, count, requests, call))
WRAP(Waitsome, (count, requests, done, indexes, statuses), Await(false, count, requests, call))

WRAP(Test, (request, done, status), Test(1, request, done, call))
WRAP(Testall, (count, requests, done, statuses), Test(count, requests, done, call))
WRAP(Testany, (count, requests, index, done, status), Test(count, requests, done, call))
WRAP(Testsome, (count, requests, done, indexes, statuses), Test(count, requests, done, call))
WRAP(Request_get_status, (request, done, status), Polled(call(), done))

WRAP(Start, (request), Started(call(), 1, request))
WRAP(Startall, (count, requests), Started(call(), count, requests))
WRAP(Request_free, (request), Free(request, call))
WRAP(Cancel, (request), RingSelf(call()))
WRAP(Grequest_complete, (request), RingSelf(call()))
// clang-format on

}  // namespace lull::wait
