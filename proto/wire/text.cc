#include "wire/text.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

namespace lull {

std::string Printable(std::string_view text) {
  const std::string quoted = fmt::format("{:?}", text);
  return absl::StrReplaceAll(quoted.substr(1, quoted.size() - 2), {{"\\\"", "\""}, {"\\\\", "\\"}});
}

std::string HumanBytes(uint64_t bytes) {
  auto amount = static_cast<double>(bytes);
  const char* unit = "bytes";
  for (const char* larger : {"KiB", "MiB", "GiB", "TiB"}) {
    if (amount < 1024) break;
    amount /= 1024;
    unit = larger;
  }
  return fmt::format("{:.{}g} {}", amount, amount < 999.5 ? 3 : 4, unit);
}

std::string Counted(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace lull
