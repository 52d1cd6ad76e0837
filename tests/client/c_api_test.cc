#include <cmath>
#include <numeric>
#include <thread>

#include "daemon.h"
#include "expect.h"

namespace {

using CApi = WithDaemon;

void Echo(lull_client* worker, const char* queue) {
  lull_task task;
  while (lull_take(worker, queue, LULL_FOREVER, &task) == LULL_OK) {
    ASSERT_OK(lull_finish(worker, task.id, task.data, task.size));
  }
}

TEST_F(CApi, FarmGivesEveryResultOnceWithItsIdAndIndex) {
  constexpr int kTasks = 3000;
  const auto ranks = Launch(3);
  const std::jthread first(Echo, ranks[1], "q");
  const std::jthread second(Echo, ranks[2], "q");
  std::vector<lull_id> ids(kTasks);
  for (int i = 0; i < kTasks; ++i) {
    ASSERT_OK(lull_submit(ranks[0], "q", &i, sizeof i, nullptr, &ids[i]));
  }
  ASSERT_OK(lull_close(ranks[0], "q"));
  lull_result result;
  while (lull_collect(ranks[0], "q", LULL_FOREVER, &result) == LULL_OK) {
    EXPECT_EQ(*static_cast<const int*>(result.data), result.index);
    EXPECT_EQ(std::exchange(ids.at(result.index), 0), result.id);
  }
  EXPECT_EQ(ids, std::vector<lull_id>(kTasks));
}

TEST_F(CApi, BatchesKeepBytesAlignedAndTerminated) {
  lull_client* client = Launch(1)[0];
  const std::vector<lull_bytes> texts = {
      {"a", 1}, {nullptr, 0}, {"0123456789abcdef", 16}, {"xyz", 3}};
  std::vector<lull_id> ids(texts.size());
  ASSERT_OK(lull_submit_many(client, "q", texts.data(), texts.size(), nullptr, ids.data()));
  std::vector<lull_task> tasks(9);
  size_t count = 0;
  ASSERT_OK(lull_take_many(client, "q", 0, tasks.data(), tasks.size(), &count));
  ASSERT_EQ(count, texts.size());
  for (size_t at = 0; at < count; ++at) {
    EXPECT_EQ(tasks[at].id, ids[at]);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(tasks[at].data) % alignof(max_align_t), 0);
    EXPECT_EQ(static_cast<const char*>(tasks[at].data), Text(texts[at]));
  }
  ASSERT_OK(lull_finish_many(client, ids.data(), texts.data(), count));
  std::vector<lull_result> results(3);
  ASSERT_OK(lull_collect_many(client, "q", 0, results.data(), 3, &count));
  EXPECT_EQ(count, 3);
  EXPECT_EQ(Text(results[2]), Text(texts[2]));
  ASSERT_OK(lull_collect(client, "q", 0, results.data()));
  EXPECT_EQ(Text(results[0]), "xyz");
}

TEST_F(CApi, ABurstReachesTheBrokerWithoutAnotherCall) {
  const auto ranks = Launch(2);
  for (int i = 0; i < 100; ++i) {
    ASSERT_OK(lull_submit(ranks[0], "q", &i, sizeof i, nullptr, nullptr));
  }
  lull_task task;
  for (int i = 0; i < 100; ++i) ASSERT_OK(lull_take(ranks[1], "q", 60, &task));
}

TEST_F(CApi, TasksAndResultsOf64MiBWorkAndOneMoreByteIsRefused) {
  lull_client* client = Launch(1)[0];
  std::string bytes((64 << 20) + 1, 0);
  std::iota(bytes.begin(), bytes.end(), 1);
  EXPECT_THAT(lull_submit(client, "q", bytes.data(), bytes.size(), nullptr, nullptr),
              Refused(LULL_TOO_LARGE, "task of 67108865 bytes is over the limit of 64 MiB"));
  bytes.pop_back();
  ASSERT_OK(lull_submit(client, "q", bytes.data(), bytes.size(), nullptr, nullptr));
  Echo(client, "q");
  lull_result result;
  ASSERT_OK(lull_collect(client, "q", LULL_FOREVER, &result));
  EXPECT_TRUE(Text(result) == bytes);
}

TEST_F(CApi, CallGetsItsAnswerOrTimesOut) {
  const auto ranks = Launch(2);
  lull_result result;
  EXPECT_EQ(lull_call(ranks[0], "q", "early", 5, 0.01, &result), LULL_TIMEOUT);
  const std::jthread server(Echo, ranks[1], "q");
  for (int i = 0; i < 200; ++i) {
    const std::string request = std::to_string(i);
    ASSERT_OK(lull_call(ranks[0], "q", request.data(), request.size(), LULL_FOREVER, &result));
    EXPECT_EQ(Text(result), request);
  }
  Detach(ranks[0]);
}

TEST_F(CApi, DetachGivesHeldTasksBack) {
  const auto ranks = Launch(2);
  ASSERT_OK(lull_submit(ranks[0], "q", "x", 1, nullptr, nullptr));
  lull_task task;
  ASSERT_OK(lull_take(ranks[1], "q", LULL_FOREVER, &task));
  Detach(ranks[1]);
  ASSERT_OK(lull_take(ranks[0], "q", 0, &task));
  EXPECT_EQ(task.attempt, 2);
}

TEST_F(CApi, BadArgumentsAreRefusedAndChangeNothing) {
  lull_client* client = Launch(1)[0];
  lull_task task;
  const auto submit_to = [&](const char* queue) {
    return lull_submit(client, queue, "x", 1, nullptr, nullptr);
  };
  EXPECT_THAT(lull_sync(nullptr), Refused(LULL_INVALID, "`client` is null"));
  EXPECT_THAT(lull_create(nullptr, nullptr), Refused(LULL_INVALID, "`client` is null"));
  EXPECT_THAT(submit_to(nullptr), Refused(LULL_INVALID, "`queue` is null"));
  EXPECT_THAT(submit_to(""), Refused(LULL_INVALID, "queue name is empty"));
  EXPECT_THAT(submit_to("a\x1b[2J\xff"),
              Refused(LULL_INVALID, "\"a\\x1b[2J\\xff\" is not printable"));
  EXPECT_THAT(submit_to(std::string(256, 'q').c_str()),
              Refused(LULL_INVALID, "over the limit of 255"));
  EXPECT_THAT(lull_submit(client, "q", nullptr, 1, nullptr, nullptr),
              Refused(LULL_INVALID, "is null"));
  EXPECT_THAT(lull_submit(client, "q", "x", -1, nullptr, nullptr),
              Refused(LULL_TOO_LARGE, "limit"));
  EXPECT_THAT(lull_take(client, "q", NAN, &task), Refused(LULL_INVALID, "cannot wait for nan"));
  EXPECT_THAT(lull_take(client, "q", 0, nullptr), Refused(LULL_INVALID, "`task` is null"));
  EXPECT_THAT(lull_finish(client, 7, "", 0), Refused(LULL_INVALID, "task 7 is not held"));

  ASSERT_OK(submit_to("größe \"1\\2\""));
  ASSERT_OK(lull_take(client, "größe \"1\\2\"", 0, &task));
  const std::vector<lull_id> twice(2, task.id);
  const std::vector<lull_bytes> results(2);
  EXPECT_THAT(lull_finish_many(client, twice.data(), results.data(), 2),
              Refused(LULL_INVALID, "twice"));
  ASSERT_OK(lull_finish(client, task.id, nullptr, 0));
  EXPECT_EQ(lull_take(client, "q", LULL_FOREVER, &task), LULL_FINISHED);
}

TEST_F(CApi, ALaterRefusalSticks) {
  lull_client* client = Launch(1)[0];
  lull_task task;
  ASSERT_EQ(lull_take(client, "q", LULL_FOREVER, &task), LULL_FINISHED);
  lull_submit(client, "q", "x", 1, nullptr, nullptr);
  EXPECT_THAT(lull_take(client, "q", LULL_FOREVER, &task), Refused(LULL_CLOSED, "has finished"));
  EXPECT_THAT(lull_submit(client, "r", "x", 1, nullptr, nullptr),
              Refused(LULL_CLOSED, "has finished"));
}

TEST_F(CApi, ANamedJobHasOneLaunchAndAnyGuests) {
  lull_client* other = nullptr;
  EXPECT_THAT(lull_connect("j", &other), Refused(LULL_NO_JOB, "no job named \"j\""));
  Launch(1, "j");
  EXPECT_THAT(lull_create("j", &other), Refused(LULL_BUSY, "in use"));
  EXPECT_EQ(other, nullptr);
  ASSERT_OK(lull_connect("j", &other));
  ASSERT_OK(lull_detach(other));
}

TEST_F(CApi, AMissingBrokerIsNamed) {
  lull_client* client = nullptr;
  setenv("LULL_SOCKET", (folder_ / "none").c_str(), 1);
  EXPECT_THAT(lull_create(nullptr, &client), Refused(LULL_NO_BROKER, "/none: No such file"));
  setenv("LULL_SOCKET", std::string(108, 'x').c_str(), 1);
  EXPECT_THAT(lull_create(nullptr, &client), Refused(LULL_INVALID, "too long: 108 bytes"));
}

}  // namespace
