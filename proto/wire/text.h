// Users' text and numbers, made fit for a terminal, a log or a Protobuf string.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace lull {

// Escapes control characters and whatever is not UTF-8.
std::string Printable(std::string_view text);

// "512 bytes", "80 MiB", "1.5 GiB".
std::string HumanBytes(uint64_t bytes);

// "1 task", "2 tasks".
std::string Counted(uint64_t count, std::string_view noun);

}  // namespace lull
