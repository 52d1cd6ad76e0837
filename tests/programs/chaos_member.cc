// The members of the chaos runs, tests/harness/chaos.py and cluster_chaos.py.
//
//   chaos_member boss JOB ROOTS DEPTH [INVITATION]
//   chaos_member worker JOB
//   chaos_member rank INVITATION RANK
//
// The boss submits, prints each result, and then a count kept as a value.
// Task n at depth d > 0 has the children 2n and 2n + 1, and its result is n and 3n + 1.
#include <cstdio>
#include <thread>

#include "by_hand.h"

namespace {

struct Node {
  long number;
  long depth;
};

void Boss(lull::Client client, long roots, long depth) {
  client.SetAttempts("q", 100);
  client.KeepOpen("q");
  client.Set("count", 0);
  std::puts("launched");
  std::fflush(stdout);
  for (long root = roots; root < 2 * roots; ++root) client.Submit("q", Node{root, depth});
  for (const lull::Result result : client.Results("q")) {
    const auto answer = result.AsSpan<long>();
    std::printf("%zu %ld %ld\n", result.index(), answer[0], answer[1]);
  }
  std::printf("count %.0f\n", client.Get("count"));
  client.Detach();
}

void Worker(lull::Client client) {
  for (size_t most = 1; auto tasks = client.TakeMany("q", most); most = most % 5 + 1) {
    for (lull::Task& task : *tasks) {
      const Node node = task.As<Node>();
      const lull::Options child_of_it{.priority = static_cast<double>(node.number % 3),
                                      .parent = task.id()};
      for (int side = 0; side < 2 && node.depth > 0; ++side) {
        client.Submit("q", Node{2 * node.number + side, node.depth - 1}, child_of_it);
      }
      client.Add("count", 1, child_of_it);
      if (node.number % 4 == 0) std::this_thread::sleep_for(std::chrono::microseconds(300));
      task.Finish(std::array{node.number, 3 * node.number + 1});
    }
  }
}

}  // namespace

int main(int argc, char** argv) try {
  constexpr int kEnoughRanks = 100'000;  // each new worker takes the next
  if (argc >= 5) {
    Boss(argc == 5 ? lull::Client::Create(argv[2]) : Launch(argv[2], kEnoughRanks, argv[5]),
         std::stol(argv[3]), std::stol(argv[4]));
  } else {
    Worker(argc == 3 ? lull::Client::Connect(argv[2]) : Join(argv[2], std::stoi(argv[3])));
  }
} catch (const lull::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return error.code();
}
