// Part of <lull/lull.hpp>: errors, names, and typed values as bytes.
#pragma once

#include <lull/lull.h>

#include <cstring>
#include <ranges>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

namespace lull {
inline namespace api {

class Error : public std::runtime_error {
 public:
  Error(lull_code code, const std::string& message) : std::runtime_error(message), code_(code) {}
  lull_code code() const { return code_; }

 private:
  lull_code code_;
};

// Throws an error from the C API, and passes any other code on.
inline lull_code Check(lull_code code) {
  if (code > LULL_TIMEOUT) throw Error(code, lull_error());
  return code;
}

// A name as an argument. It does not own its text.
class Name {
 public:
  Name(const char* text) : text_(text) {}
  Name(const std::string& text) : text_(text.c_str()) {}
  operator const char*() const { return text_; }
  std::string Copy() const { return text_ != nullptr ? text_ : ""; }

 private:
  const char* text_;
};

// A type whose bytes mean the same in another process.
template <class T>
concept Plain = std::is_trivially_copyable_v<T> && !std::is_pointer_v<T> && !std::ranges::view<T>;

template <class T>
concept PlainRange = std::ranges::contiguous_range<const T> && Plain<std::ranges::range_value_t<T>>;

// Bytes as an argument: nothing, a plain value, a contiguous range of them, or text.
struct Payload : lull_bytes {
  Payload() : lull_bytes{nullptr, 0} {}

  template <std::convertible_to<const char*> T>
  requires std::is_pointer_v<T> Payload(const T& text) : Payload(std::string_view(text)) {}

  // A literal loses its final zero. An array with any other zero is not text, and goes whole.
  template <size_t kSize>
  Payload(const char (&bytes)[kSize])
      : lull_bytes{bytes, std::memchr(bytes, 0, kSize) == bytes + kSize - 1 ? kSize - 1 : kSize} {}

  template <class T>
  requires(Plain<T> && !PlainRange<T>) Payload(const T& value) : lull_bytes{&value, sizeof value} {}

  template <PlainRange T>
  Payload(const T& values)
      : lull_bytes{std::ranges::data(values), std::span(values).size_bytes()} {}
};

// Reads the bytes of a Task or a Result. A size that does not fit the type is an Error.
template <class Derived>
class Readable {
 public:
  template <Plain T>
  const T& As() const {
    if (Bytes().size() != sizeof(T)) Misfit(sizeof(T));
    return *reinterpret_cast<const T*>(Bytes().data());
  }

  template <Plain T>
  std::span<const T> AsSpan() const {
    if (Bytes().size() % sizeof(T) != 0) Misfit(sizeof(T));
    return {reinterpret_cast<const T*>(Bytes().data()), Bytes().size() / sizeof(T)};
  }

  std::string_view AsText() const { return Bytes(); }

 private:
  std::string_view Bytes() const { return static_cast<const Derived*>(this)->bytes(); }

  [[noreturn]] void Misfit(size_t size) const {
    throw Error(LULL_INVALID, "a payload of " + std::to_string(Bytes().size()) +
                                  " bytes cannot be read as a type of " + std::to_string(size));
  }
};

}  // namespace api
}  // namespace lull
