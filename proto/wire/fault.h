// The one error type of the broker and the client.
#pragma once

#include <fmt/format.h>

#include <cerrno>
#include <stdexcept>
#include <string_view>
#include <system_error>
#include <utility>

#include "lull/v1/member.pb.h"

namespace lull {

// `what()` names the thing, the cause and the way out, and is safe to print.
class Fault : public std::runtime_error {
 public:
  template <class... Args>
  Fault(v1::Code code, fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)), code_(code) {}

  v1::Code code() const { return code_; }

  v1::Reply AsReply() const {
    v1::Reply reply;
    reply.set_code(code_);
    reply.set_message(what());
    return reply;
  }

  // For a fault that ends a membership.
  v1::Reply AsLastReply() const {
    v1::Reply reply = AsReply();
    reply.set_last(true);
    return reply;
  }

 private:
  v1::Code code_;
};

// Any exception as a Fault.
Fault AsFault(const std::exception& error);

inline std::string SystemMessage(int error = errno) {
  return std::generic_category().message(error);
}

// Returns the result of a system call, or throws "cannot <doing>: <errno>" if it is negative.
template <class Result>
Result Checked(Result result, std::string_view doing) {
  if (result < 0) throw Fault(v1::CODE_SYSTEM, "cannot {}: {}", doing, SystemMessage());
  return result;
}

}  // namespace lull
