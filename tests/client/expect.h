// Assertions on the codes of the C API.
#pragma once

#include <gmock/gmock.h>
#include <lull/lull.h>

#include <string>

#define ASSERT_OK(call) ASSERT_EQ((call), LULL_OK) << lull_error()

MATCHER_P2(Refused, code, words, "") {
  *result_listener << "with the message: " << lull_error();
  return arg == code && std::string(lull_error()).find(words) != std::string::npos;
}

template <class TaskOrResult>
std::string Text(const TaskOrResult& item) {
  return {static_cast<const char*>(item.data), item.size};
}
