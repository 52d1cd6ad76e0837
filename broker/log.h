// The daemon's log is its standard error, which systemd sends to the journal.
#pragma once

#include <fmt/format.h>

#include <cstdio>

namespace lull {

// Users' text must have been through Printable. A log that cannot be written is no error.
template <class... Args>
void Log(fmt::format_string<Args...> format, Args&&... args) {
  std::fprintf(stderr, "lulld: %s\n", fmt::format(format, std::forward<Args>(args)...).c_str());
}

}  // namespace lull
