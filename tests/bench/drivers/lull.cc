// Lull, through its C API, with default settings. JOB names the job; otherwise it is unnamed.
// The bridge's calls join the processes, so that they start as those of the other peers do.
#include <lull/bridge.h>
#include <sys/mman.h>

#include <atomic>
#include <utility>

#include "bench.h"

struct Launch {
  std::atomic<int> next_rank;
  std::atomic<bool> launched;
  struct alignas(128) {
    long tasks;
  } taken[1024];  // by rank
  lull_invitation invitation;
};
static Launch* launch;

static bool ok(lull_code code) {
  check(code <= LULL_FINISHED, lull_error());
  return code == LULL_OK;
}

class Lull {
 public:
  Lull(const Options& o, Role role) : role_(role), calling_(o.workload == "call") {
    const int rank = rank_ = launch->next_rank++;
    ok(rank == 0 ? lull_bridge_launch(getenv("JOB"), static_cast<int>(o.workers) + 1, 0,
                                      &launch->invitation, &client_)
                 : lull_bridge_join(&launch->invitation, rank, &client_));
  }
  ~Lull() { lull_detach(client_); }

  void put(Bytes message) {
    if (message.size() > sizeof(Task)) {  // nothing is gained by gathering these
      ok(lull_submit(client_, "tasks", message.data(), message.size(), nullptr, nullptr));
      return;
    }
    pending_.append(message);
    sizes_.push_back(message.size());
  }

  void flush() {
    if (sizes_.empty()) return;
    views_.clear();
    const char* data = pending_.data();
    for (const size_t size : sizes_) views_.push_back({std::exchange(data, data + size), size});
    ok(role_ == Role::client
           ? lull_submit_many(client_, "tasks", views_.data(), views_.size(), nullptr, nullptr)
           : lull_finish_many(client_, ids_, views_.data(), views_.size()));
    clear();
  }

  template <class F>
  bool take(long max, F f) {
    size_t count = 1;
    if (role_ == Role::worker) {
      flush();
      if (!ok(lull_take_many(client_, "tasks", LULL_FOREVER, tasks_, max, &count))) return false;
      launch->taken[rank_].tasks += static_cast<long>(count);
      for (size_t i = 0; i < count; i++) {
        ids_[i] = tasks_[i].id;
        f(Bytes(static_cast<const char*>(tasks_[i].data), tasks_[i].size));
      }
      return true;
    }
    if (calling_) {
      ok(lull_call(client_, "tasks", pending_.data(), pending_.size(), LULL_FOREVER, results_));
      clear();
    } else {
      flush();
      if (!ok(lull_collect_many(client_, "tasks", LULL_FOREVER, results_, max, &count)))
        return false;
    }
    for (size_t i = 0; i < count; i++) {
      f(Bytes(static_cast<const char*>(results_[i].data), results_[i].size));
    }
    return true;
  }

 private:
  void clear() {
    pending_.clear();
    sizes_.clear();
  }

  Role role_;
  bool calling_;
  int rank_ = 0;
  lull_client* client_ = nullptr;
  std::string pending_;
  std::vector<size_t> sizes_;
  std::vector<lull_bytes> views_;
  lull_id ids_[kBatch] = {};
  lull_task tasks_[kBatch] = {};
  lull_result results_[kBatch] = {};
};

// Makes host1 the job's home, by being its rank 0. It does nothing more.
static void launch_from_first_host(const Options& options) {
  launch->next_rank = 1;
  if (fork() == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    move_to_host(1);
    lull_client* client = nullptr;
    ok(lull_bridge_launch(nullptr, static_cast<int>(options.workers) + 2, 1, &launch->invitation,
                          &client));
    launch->launched = true;
    pause();
  }
  while (!launch->launched) usleep(1000);
}

int main(int argc, char** argv) {
  launch = static_cast<Launch*>(
      mmap(nullptr, sizeof *launch, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  const Options options("lull", argc, argv);
  if (hosts() > 1) launch_from_first_host(options);
  const int first_worker = launch->next_rank;
  run_forked<Lull>(options);
  long least = kUnlimited;
  long total = 0;
  for (long rank = first_worker; rank < first_worker + options.workers; rank++) {
    least = std::min(least, launch->taken[rank].tasks);
    total += launch->taken[rank].tasks;
  }
  printf("least_share=%.1f\n",
         100.0 * static_cast<double>(least * options.workers) / static_cast<double>(total));
}
