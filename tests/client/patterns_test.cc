// The calls that go beyond a flat farm.
#include <poll.h>
#include <sys/wait.h>

#include <lull/lull.hpp>
#include <numeric>
#include <thread>

#include "daemon.h"
#include "expect.h"

namespace {

using Patterns = WithDaemon;
using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::ThrowsMessage;

bool Readable(int fd, int milliseconds) {
  pollfd watched{fd, POLLIN, 0};
  return poll(&watched, 1, milliseconds) == 1;
}

TEST_F(Patterns, ClonesGrowATreeWhoseResultsAllComeHomeThroughRestarts) {
  lull::Client client = lull::Client::Create();
  const lull_id root = client.Submit("q", 10);
  client.Close("q");
  std::vector<std::jthread> threads(3);
  for (std::jthread& thread : threads) {
    thread = std::jthread([worker = client.Clone()]() mutable {
      worker.Work("q", [&](const lull::Task& task) {
        if (const int depth = task.As<int>(); depth > 0) {
          worker.SubmitMany("q", std::vector(2, depth - 1));
        }
        worker.Add("nodes", 1);
      });
    });
  }
  std::set<lull_id> seen = {0};
  for (const lull::Result result : client.Results("q")) {
    if (seen.size() % 500 == 1) Restart();
    EXPECT_TRUE(seen.contains(result.parent()) && seen.insert(result.id()).second);
  }
  EXPECT_TRUE(seen.contains(root));
  EXPECT_EQ(seen.size(), 2048);
  EXPECT_EQ(client.Get("nodes"), 2047);
}

TEST_F(Patterns, OffspringWaitsForTheFinishAndDiesWithAFailure) {
  lull::Client client = lull::Client::Create();
  client.SubmitMany("q", std::vector{1, 2});
  std::vector<lull::Task> tasks = *client.TakeMany("q", 2);
  EXPECT_THAT([&] { client.Submit("r", 0); },
              ThrowsMessage<lull::Error>(HasSubstr("name the parent")));
  for (const lull::Task& task : tasks) {
    client.Submit("r", task.As<int>(), {.parent = task.id()});
    client.Add("v", task.As<int>(), {.parent = task.id()});
  }
  client.Max("own", 7, {.parent = LULL_NO_PARENT});
  EXPECT_EQ(client.Get("own"), 7);
  EXPECT_EQ(client.Get("v", -1), -1);
  EXPECT_TRUE(client.Take("r", 0s).timed_out());
  tasks[0].Fail("no");
  tasks[1].Finish();
  EXPECT_EQ(client.Get("v"), 2);
  EXPECT_EQ(client.Take("r", 0s)->As<int>(), 2);
  EXPECT_TRUE(client.Take("r", 0s).timed_out());
}

TEST_F(Patterns, WaitingForOnesOwnChildrenIsAnError) {
  lull::Client client = lull::Client::Create();
  client.Submit("q", 1);
  const auto task = client.Take("q");
  client.Submit("r", 2);
  EXPECT_THAT([&] { client.Collect("r"); },
              ThrowsMessage<lull::Error>(HasSubstr("LULL_NO_PARENT")));
}

TEST_F(Patterns, MapGivesResultsInOrder) {
  lull::Client client = lull::Client::Create();
  const std::jthread worker([worker = client.Clone()]() mutable {
    while (auto tasks = worker.TakeMany("q", 100)) {
      std::ranges::reverse(*tasks);
      for (lull::Task& task : *tasks) task.Finish(-task.As<int>());
    }
  });
  std::vector<int> inputs(10'000);
  std::iota(inputs.begin(), inputs.end(), 0);
  for (int round = 0; round < 2; ++round) {
    const std::vector<lull::Result> results = client.Map("q", inputs);
    for (const int input : inputs) ASSERT_EQ(results.at(input).As<int>(), -input);
  }
  client.Submit("q", 1);
  EXPECT_THAT([&] { client.Map("q", inputs); }, ThrowsMessage<lull::Error>(HasSubstr("to itself")));
  client.Stop("q");
}

TEST_F(Patterns, TakeAnySaysWhichQueue) {
  lull::Client client = lull::Client::Create();
  client.Submit("b", 1);
  EXPECT_EQ(client.TakeAny({"a", "b"})->queue(), 1);
  EXPECT_THROW(client.TakeAny({}), lull::Error);
}

TEST_F(Patterns, DescriptorsFollowTasksResultsAndTheEnd) {
  lull::Client boss = lull::Client::Create();
  lull::Client worker = boss.Clone();
  const int tasks = worker.Descriptor("q", LULL_TASKS);
  const int results = boss.Descriptor("q", LULL_RESULTS);
  EXPECT_FALSE(Readable(tasks, 0));
  boss.SubmitMany("q", std::vector{1, 2});
  for (int i = 0; i < 2; ++i) {
    ASSERT_TRUE(Readable(tasks, 60'000));
    worker.Take("q", 0s)->Finish();
  }
  worker.Close("q");
  Restart();
  for (int collected = 0; collected < 2; collected += boss.Collect("q", 0s) ? 1 : 0) {
    ASSERT_TRUE(Readable(results, 60'000));
  }
  while (Readable(tasks, 0)) ASSERT_TRUE(worker.Take("q", 0s).timed_out());
  boss.Close("q");
  ASSERT_TRUE(Readable(tasks, 60'000));
  EXPECT_TRUE(worker.Take("q", 0s).finished());
}

TEST_F(Patterns, AStallSaysWhoWaitedForWhat) {
  lull::Client client = lull::Client::Create();
  client.Submit("q", 1);
  EXPECT_THAT([&] { client.Collect("q"); },
              ThrowsMessage<lull::Error>(HasSubstr("rank 0 waits for a result from \"q\"")));
}

TEST_F(Patterns, AForkedChildIsRefusedAndCannotHarmItsParent) {
  lull_client* client = Launch(1)[0];
  const pid_t child = fork();
  if (child == 0) {
    lull_client* own = nullptr;
    _exit(lull_create(nullptr, &own) == LULL_UNSUPPORTED && lull_detach(client) == LULL_OK ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  ASSERT_OK(lull_sync(client));
}

TEST_F(Patterns, CharacterArraysLoseNoData) {
  const char bytes[] = {1, 0, 2};
  const char* pointer = "abc";
  EXPECT_EQ(lull::Payload(bytes).size, 3);
  EXPECT_EQ(lull::Payload("ab").size, 2);
  EXPECT_EQ(lull::Payload(pointer).size, 3);
}

TEST_F(Patterns, RunLetsItsFunctionEndTheTask) {
  lull::Client client = lull::Client::Create();
  client.Submit("q", 1);
  client.Work("q", [](lull::Task& task) { return task.Fail("mine"), 0.0; });
  EXPECT_EQ(client.Collect("q")->reason(), "mine");
}

}  // namespace
