// Payloads as the API hands them out: aligned for any type, and followed by a zero byte.
#pragma once

#include <absl/container/inlined_vector.h>

#include <cstddef>
#include <cstring>
#include <string>
#include <string_view>

#include "wire/payloads.h"

namespace lull {

class Parcel {
 public:
  // May move the bytes out of `payloads`.
  explicit Parcel(v1::Payloads& payloads) {
    if (payloads.sizes_size() == 1) {
      // A string is terminated, and aligned once it is too long to lie within its own object.
      bytes_ = std::move(*payloads.mutable_data());
      bytes_.reserve(std::max(bytes_.size(), kOnTheHeap));
      items_.push_back(bytes_);
      return;
    }
    size_t total = kOnTheHeap;
    for (const uint32_t size : payloads.sizes()) total += Padded(size);
    bytes_.resize(total);
    items_.reserve(payloads.sizes_size());
    PayloadReader reader(payloads);
    char* place = bytes_.data();
    for (const uint32_t size : payloads.sizes()) {
      std::memcpy(place, reader.Next().data(), size);
      items_.emplace_back(place, size);
      place += Padded(size);
    }
  }
  Parcel(const Parcel&) = delete;
  Parcel& operator=(const Parcel&) = delete;

  std::string_view operator[](size_t at) const { return items_[at]; }

 private:
  static constexpr size_t kOnTheHeap = sizeof(std::string);

  static size_t Padded(size_t size) {
    return (size / alignof(std::max_align_t) + 1) * alignof(std::max_align_t);
  }

  std::string bytes_;
  absl::InlinedVector<std::string_view, 1> items_;
};

}  // namespace lull
