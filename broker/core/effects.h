// What goes into the core beside an event, and what comes out.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "core/rows.h"
#include "wire/ids.h"

namespace lull {

using Instant = std::chrono::steady_clock::time_point;

inline double SecondsBetween(Instant from, Instant to) {
  return std::chrono::duration<double>(to - from).count();
}

struct Delivery {
  MemberId to = 0;
  // The reply confirms something, so it may leave only when every record so far is stored.
  bool after_store = false;
  // Its member has much else coming, so a commit that is a little later and larger serves better.
  bool patient = false;
  // It answers a pace, so only the records before the member's last one need be stored.
  bool paces = false;
  v1::Reply reply;
};

// The core only appends to these.
struct Effects {
  Rows store;
  std::vector<Delivery> send;
};

}  // namespace lull
