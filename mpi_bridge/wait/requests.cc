// Starting, waiting for, testing and freeing requests.
#include "requests.h"

#include <map>
#include <mutex>
#include <span>

#include "polling.h"
#include "waiter.h"
#include "wrap.h"

namespace lull::wait {
namespace {

struct Unfinished {
  uint64_t number;  // in order of tracking
  Cargo cargo;
  Transfer transfer;
};

struct Table {
  std::mutex mutex;
  // MPI may free a handle in one thread's call, and give it to another before the first looks it
  // up.
  std::multimap<MPI_Request, Unfinished> unfinished;
  std::map<MPI_Request, Cargo> persistent;
};

Table& Tracked() {
  static Table& table = *new Table;
  return table;
}

// A bit for each unfinished handle, by hash, which clears most calls without the table and its
// lock.
std::atomic<uint64_t> filter = 0;
std::atomic<uint64_t> last_number = 0;

uint64_t BitOf(MPI_Request request) {
  return uint64_t{1} << (std::hash<MPI_Request>()(request) * 0x9e3779b97f4a7c15 >> 58);
}

bool MayBeTracked(int count, const MPI_Request* requests) {
  const uint64_t bits = filter.load(std::memory_order_relaxed);
  if (bits == 0 || requests == nullptr) return false;
  for (int at = 0; at < count; ++at) {
    if ((bits & BitOf(requests[at])) != 0) return true;
  }
  return false;
}

// Remembers the handles that a call is given, to end the transfers of those that it completes.
class Completing {
 public:
  Completing(int count, const MPI_Request* requests) : requests_(requests), number_(last_number) {
    if (!MayBeTracked(count, requests)) return;
    if (count > kFew) many_.resize(count);
    before_ = {count > kFew ? many_.data() : few_.data(), static_cast<size_t>(count)};
    for (int at = 0; at < count; ++at) before_[at] = requests[at];
  }

  void Settle() const {
    if (before_.empty()) return;
    Table& table = Tracked();
    const std::lock_guard lock(table.mutex);
    for (size_t at = 0; at < before_.size(); ++at) {
      const auto entry = table.unfinished.lower_bound(before_[at]);
      if (entry == table.unfinished.end() || entry->first != before_[at] ||
          entry->second.number > number_) {
        continue;
      }
      if (requests_[at] == MPI_REQUEST_NULL ||
          (table.persistent.contains(before_[at]) && IsComplete(before_[at]))) {
        table.unfinished.erase(entry);
        if (table.unfinished.empty()) filter = 0;
      }
    }
  }

 private:
  static constexpr int kFew = 16;

  const MPI_Request* requests_;
  uint64_t number_;
  std::span<MPI_Request> before_;
  std::array<MPI_Request, kFew> few_;
  std::vector<MPI_Request> many_;
};

// `test` is the matching MPI_Test call, for where a wait must sleep outside MPI.
template <class Call, class Test>
int Await(int count, MPI_Request* requests, Call call, Test test) {
  const Completing completing(count, requests);
  const int code = Waiter().During(call, test);
  completing.Settle();
  return code;
}

template <class Call>
int Test(int count, MPI_Request* requests, const int* found, Call call) {
  const Completing completing(count, requests);
  const int code = call();
  if (code != MPI_SUCCESS || *found != 0) completing.Settle();
  return Polled(code, found);
}

int AnyOver(int code, const int* done, int* over) {
  if (code == MPI_SUCCESS) *over = *done;
  return code;
}

int Started(int code, int count, const MPI_Request* requests) {
  for (int at = 0; at < count && code == MPI_SUCCESS; ++at) {
    std::unique_lock lock(Tracked().mutex);
    const auto known = Tracked().persistent.find(requests[at]);
    if (known == Tracked().persistent.end()) {  // a persistent collective, or a partitioned send
      process.deaf = true;
      node.RingAll();
      node.Ring(kSomewhere);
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
    const Cargo& cargo = entry.mapped().cargo;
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
  if (cargo.receivers.empty() || cargo.receivers.front() == kNobody) return;
  Transfer transfer(cargo.receivers, cargo.bytes);
  const std::lock_guard lock(Tracked().mutex);
  Tracked().unfinished.emplace(request,
                               Unfinished{++last_number, std::move(cargo), std::move(transfer)});
  filter |= BitOf(request);
}

void TrackPersistent(MPI_Request request, Cargo cargo) {
  const std::lock_guard lock(Tracked().mutex);
  Tracked().persistent[request] = std::move(cargo);
}

// clang-format off
#define WRAP_WAIT(name, count, requests, parameters, ...) \
  WRAP(name, parameters, Await(count, requests, call, [&](int* over) { return __VA_ARGS__; }))
WRAP_WAIT(Wait, 1, request, (request, status), PMPI_Test(request, over, status))
WRAP_WAIT(Waitall, count, requests, (count, requests, statuses),
          PMPI_Testall(count, requests, over, statuses))
WRAP_WAIT(Waitany, count, requests, (count, requests, index, status),
          PMPI_Testany(count, requests, index, over, status))
WRAP_WAIT(Waitsome, count, requests, (count, requests, done, indexes, statuses),
          AnyOver(PMPI_Testsome(count, requests, done, indexes, statuses), done, over))

#define WRAP_TEST(name, count, requests, parameters) \
  WRAP_IF(PollsMatter() || MayBeTracked(count, requests), name, parameters, \
          Test(count, requests, done, call))
WRAP_TEST(Test, 1, request, (request, done, status))
WRAP_TEST(Testall, count, requests, (count, requests, done, statuses))
WRAP_TEST(Testany, count, requests, (count, requests, index, done, status))
WRAP_TEST(Testsome, count, requests, (count, requests, done, indexes, statuses))
WRAP_POLL(Request_get_status, (request, done, status), Polled(call(), done))

WRAP(Start, (request), Started(call(), 1, request))
WRAP(Startall, (count, requests), Started(call(), count, requests))
WRAP(Request_free, (request), Free(request, call))
WRAP(Cancel, (request), RingSelf(call()))
WRAP(Grequest_complete, (request), RingSelf(call()))
// clang-format on

}  // namespace lull::wait
