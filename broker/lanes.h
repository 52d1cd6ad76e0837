// The broker's end of the lanes; wire/lane.h describes them. All of it needs the reactor's lock
// held.
//
// A lane is polled for a moment after it was used, if its member has lately been quick to come
// back. Otherwise its bell is armed, and it costs nothing.
#pragma once

#include <map>

#include "broker.h"
#include "wire/lane.h"
#include "wire/scratch.h"

namespace lull {

class Lanes;

class Lane {
 public:
  // What the lane belongs to.
  class Owner {
   public:
    virtual void OnLaneRequest(v1::Request& request) = 0;
    virtual void OnLaneGarbled(const Fault& fault) = 0;

   protected:
    ~Owner() = default;
  };

  // The lane opens if the member with this user and nonce asks for it.
  Lane(Lanes& lanes, Owner& owner, uid_t user, uint64_t nonce);
  Lane(const Lane&) = delete;
  Lane& operator=(const Lane&) = delete;
  ~Lane();

  // Only for the reply to a request that came this way.
  void Send(const v1::Reply& reply);
  // Hands over the requests that have come. True if anything moved.
  bool Pump();
  // Tells the member that no more will come.
  void Close();

 private:
  friend class Lanes;

  struct Open {
    Open(Lane& lane, const Fd& file);

    MappedLane memory;
    RingReader requests;
    RingWriter replies;
    Watch doorbell;
  };

  void AnswerDoorbell();
  void Activate();
  // Arms the bell, unless there is work after all.
  bool TryToRest();

  Lanes& lanes_;
  Owner& owner_;
  std::pair<uid_t, uint64_t> key_;
  std::optional<Open> open_;
  std::string reply_;
  unsigned rings_ = 0;
  bool closed_ = false;
  bool active_ = false;
  bool stirred_ = false;  // heard or answered, since the last round
  Instant last_stir_;
  // A caller waits for the answer to a call, so that is worth more spinning than a task's.
  SpinTime after_call_;
  SpinTime after_reply_;
  SpinTime after_request_;
  SpinTime* spin_time_ = &after_request_;
};

class Lanes {
 public:
  Lanes(Reactor& reactor, const Options& options);

  // For a connection that has sent a LaneHello. Throws a Fault if it gets no lane.
  void Open(const Fd& connection);

 private:
  friend class Lane;

  // Serves the active lanes for as long as that needs no other process. True if any is left.
  bool Poll();
  bool Round(Instant now);

  Reactor& reactor_;
  uint64_t max_message_size_;
  std::map<std::pair<uid_t, uint64_t>, Lane*> offered_;
  std::vector<Lane*> active_;
  std::optional<Instant> yielded_at_;
  Instant crowded_until_;
  bool core_wanted_ = false;  // a member that shares our core has just got its reply
  Scratch<v1::Request> request_;
};

}  // namespace lull
