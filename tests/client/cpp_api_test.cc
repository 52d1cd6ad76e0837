#include <gmock/gmock.h>

#include <lull/lull.hpp>

#include "daemon.h"

namespace {

using CppApi = WithDaemon;
using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

struct Point {
  double x;
  double y;
};

std::vector<std::string> Reasons(lull::Client& client) {
  std::vector<std::string> reasons;
  for (const lull::Result result : client.Results("q")) reasons.emplace_back(result.reason());
  return reasons;
}

TEST_F(CppApi, TypedPayloadsGoThereAndBack) {
  lull::Client client = lull::Client::Create();
  client.Submit("q", Point{3, 4});
  client.Submit("q", std::vector{1, 2, 3}, {.priority = 1});
  client.Submit("q", "text", {.priority = -1});

  lull::Task numbers = *client.Take("q");
  EXPECT_THAT(numbers.AsSpan<int>(), ElementsAre(1, 2, 3));
  EXPECT_THAT([&] { numbers.As<Point>(); }, ThrowsMessage<lull::Error>(HasSubstr("12 bytes")));
  numbers.Finish(std::string("six"));
  EXPECT_EQ(client.Collect("q")->AsText(), "six");
  client.Take("q")->Run([](const lull::Task& task) { return task.As<Point>().y; });
  EXPECT_EQ(client.Collect("q")->As<double>(), 4);
  EXPECT_EQ(client.Take("q")->AsText(), "text");
}

TEST_F(CppApi, RangesRunToTheEnd) {
  lull::Client client = lull::Client::Create();
  client.SubmitMany("q", std::vector{1, 2, 3, 4});
  std::vector<lull::Task> two = *client.TakeMany("q", 2);
  client.FinishMany(two, std::vector{10, 20});
  for (lull::Task task : client.Tasks(std::string("q"))) task.Finish(task.As<int>() * 10);
  EXPECT_EQ(client.CollectMany("q", 1)->front().As<int>(), 10);
  std::vector<int> rest;
  for (const lull::Result result : client.Results("q")) rest.push_back(result.As<int>());
  EXPECT_THAT(rest, ElementsAre(20, 30, 40));
}

TEST_F(CppApi, TimeoutAndEndAreToldApart) {
  lull::Client client = lull::Client::Create();
  EXPECT_TRUE(client.Take("q", 1ms).timed_out());
  EXPECT_TRUE(client.Call("q", 1, 1ms).timed_out());
  client.Close("q");
  EXPECT_TRUE(client.Take("q", 1ms).finished());
}

TEST_F(CppApi, AnExceptionFailsItsTask) {
  lull::Client client = lull::Client::Create();
  client.SubmitMany("q", std::vector{1, 2, 3, 4});
  EXPECT_THROW(
      {
        const auto task = client.Take("q");
        throw std::runtime_error("unseen");
      },
      std::runtime_error);
  client.Take("q");
  client.Work("q", [](const lull::Task& task) {
    if (task.As<int>() == 3) throw std::runtime_error("did not converge");
  });
  EXPECT_THAT(Reasons(client), ElementsAre(HasSubstr("exception"), HasSubstr("without Finish"),
                                           "did not converge", ""));
}

TEST_F(CppApi, AResultThatWasKeptTooLongSaysSo) {
  lull::Client client = lull::Client::Create();
  client.SubmitMany("q", std::vector{1, 2});
  client.Work("q", [](const lull::Task& task) { return task.As<int>(); });
  const lull::Result first = *client.Collect("q");
  client.Collect("q");
  EXPECT_THAT([&] { first.As<int>(); }, ThrowsMessage<lull::Error>(HasSubstr("copy it out")));
}

TEST_F(CppApi, AFailedResultCannotBeReadAsData) {
  lull::Client client = lull::Client::Create();
  client.Submit("q", 1);
  client.Take("q")->Fail("four");
  EXPECT_THAT([&] { client.Collect("q")->As<int>(); },
              ThrowsMessage<lull::Error>(HasSubstr("no result: four")));
}

}  // namespace
