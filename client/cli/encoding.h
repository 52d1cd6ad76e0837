// Checking and converting text.
#pragma once

#include <iconv.h>

#include <optional>
#include <string>
#include <string_view>

namespace lull::cli {

// Empty if `text` is not valid in the encoding `from`.
inline std::optional<std::string> Recode(std::string_view text, const char* from, const char* to) {
  std::string recoded(2 * text.size() + 2, '\0');
  char* in = const_cast<char*>(text.data());
  char* out = recoded.data();
  size_t in_left = text.size();
  size_t out_left = recoded.size();
  iconv_t converter = iconv_open(to, from);
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  recoded.resize(recoded.size() - out_left);
  return in_left == 0 ? std::optional(std::move(recoded)) : std::nullopt;
}

inline bool IsUtf8(std::string_view text) { return Recode(text, "UTF-8", "UTF-16LE").has_value(); }

}  // namespace lull::cli
