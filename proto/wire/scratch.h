// A Protobuf message that is made afresh very often, so its parts come from memory that is reused.
#pragma once

#include <google/protobuf/arena.h>

#include <array>

namespace lull {

template <class Message>
class Scratch {
 public:
  Message& operator*() const { return *message_; }
  Message* operator->() const { return message_; }

  // Ends the life of the old message and of all its parts.
  Message& Renew() {
    arena_.Reset();
    return *(message_ = Make());
  }

 private:
  Message* Make() { return Message::default_instance().New(&arena_); }

  alignas(16) std::array<char, 16 << 10> block_;
  google::protobuf::Arena arena_{block_.data(), block_.size()};
  Message* message_ = Make();
};

}  // namespace lull
