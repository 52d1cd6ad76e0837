// Counters that a job of months would run through. Each test starts one close to its end.
#include <gtest/gtest.h>

#include "core/job.h"
#include "wire/lane.h"

namespace lull {
namespace {

class Counters : public testing::Test {
 protected:
  void SetUp() override {
    v1::Header header;
    header.set_id(1);
    header.set_ranks(1);
    job_.Launch({}, header, {}, effects_);
  }

  MemberId Visit() {
    v1::Join join;
    join.set_guest(true);
    return job_.Admit({}, join, {}, effects_).ticket().member();
  }

  // Returns the id that the server sees.
  TaskId Call(MemberId caller, MemberId server, TaskId id) {
    v1::Request request;
    request.mutable_call()->set_queue("q");
    request.mutable_call()->set_id(id);
    job_.Apply({}, caller, request, effects_);
    request.mutable_take()->add_queues("q");
    job_.Apply({}, server, request, effects_);
    const TaskId served = effects_.send.back().reply.tasks().ids(0);
    request.Clear();
    request.add_updates()->mutable_finish()->add_ids(served);
    job_.Apply({}, server, request, effects_);
    return served & ~kCallBit;
  }

  Job job_{{}};
  Effects effects_;
};

TEST_F(Counters, MembersAreNumberedAgainPastThoseThatAreStillThere) {
  ASSERT_EQ(Visit(), 1);
  v1::Record record;
  (*record.mutable_header() = job_.ledger().header()).set_last_member(kLastMember - 1);
  job_.Replay({}, record);
  EXPECT_EQ(Visit(), kLastMember);
  EXPECT_EQ(Visit(), 2);
  job_.CheckInvariants();
}

TEST_F(Counters, ACallerStartsItsIdsAgain) {
  const MemberId caller = Visit();
  const MemberId server = Visit();
  const TaskId range = OwnRangeOf(caller);
  const TaskId last = range + (TaskId{15} << 32) - 1;
  EXPECT_EQ(Call(caller, server, last | kCallBit), last);
  EXPECT_EQ(Call(caller, server, 0), range);
}

TEST(Lane, CarriesMoreBytesThanItsCountersHold) {
  const auto ring = std::make_unique<Ring>();
  RingWriter writer(*ring);
  RingReader reader(*ring, Ring::kCapacity);
  std::string message(200'003, 'x');
  for (uint64_t bytes = 0; bytes < UINT32_MAX + uint64_t{Ring::kCapacity};
       bytes += message.size()) {
    message.back() = static_cast<char>(bytes);
    writer.Begin(message);
    ASSERT_TRUE(writer.Advance() && reader.Advance() && reader.message() == message);
  }
}

}  // namespace
}  // namespace lull
