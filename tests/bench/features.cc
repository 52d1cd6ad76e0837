// features.c in C++.
#include <cstdio>
#include <lull/lull.hpp>
#include <numeric>

namespace {

struct Bench {
  void Collect(const std::string& queue) {
    for (const lull::Result result : client.Results(queue)) sum += result.As<long>();
  }

  void Farm(const std::string& queue, long first, long last, bool prioritized = false) {
    for (long n = first; n <= last; ++n) {
      client.Submit(queue, n, {.priority = prioritized ? static_cast<double>(n * 7919 % 1000) : 0});
    }
    const bool grow = last < count && first == last;
    client.Work(queue, [&](const lull::Task& task) {
      const long n = task.As<long>();
      for (long child = 2 * n; grow && child <= std::min(2 * n + 1, count); ++child) {
        client.Submit(queue, child);
      }
      return n;
    });
    Collect(queue);
  }

  void Batches() {
    std::vector<long> numbers(256);
    for (long first = 1; first <= count; first += 256) {
      std::iota(numbers.begin(), numbers.end(), first);
      client.SubmitMany("q", numbers);
    }
    while (auto tasks = client.TakeMany("q", 256)) {
      numbers.resize(tasks->size());
      for (size_t at = 0; at < numbers.size(); ++at) numbers[at] = (*tasks)[at].As<long>();
      client.FinishMany(*tasks, numbers);
    }
    while (const auto results = client.CollectMany("q", 256)) {
      for (const lull::Result& result : *results) sum += result.As<long>();
    }
  }

  void SeveralQueues() {
    for (long n = 1; n <= count; ++n) client.Submit("q", n);
    while (auto task = client.TakeAny({"mine", "ours", "q"})) task->Finish(task->As<long>());
    Collect("q");
  }

  void Run(std::string_view feature) {
    if (feature == "flat" || feature == "priorities") Farm("q", 1, count, feature != "flat");
    if (feature == "tree") Farm("q", 1, 1);
    if (feature == "batches") Batches();
    if (feature == "queues") SeveralQueues();
    for (long first = 1; feature == "rounds" && first <= count; first += 64) {
      Farm("round-" + std::to_string(first), first, first + 63);
    }
    for (long n = 1; feature == "values" && n <= count; ++n) {
      client.Add("v", static_cast<double>(n));
      sum = static_cast<long>(client.Get("v"));
    }
  }

  long count;
  long sum = 0;
  lull::Client client = lull::Client::Create();
};

}  // namespace

int main(int /*argc*/, char** argv) try {
  Bench bench{std::stol(argv[2])};
  const auto start = std::chrono::steady_clock::now();
  bench.Run(argv[1]);
  const lull::Seconds seconds = std::chrono::steady_clock::now() - start;
  std::printf("ns=%f\n", seconds.count() * 1e9 / static_cast<double>(bench.count));
  return bench.sum == bench.count * (bench.count + 1) / 2 ? 0 : 1;
} catch (const std::exception& error) {
  return std::puts(error.what());
}
