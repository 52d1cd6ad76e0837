// Reading and writing the Payloads message.
#pragma once

#include <string_view>

#include "lull/v1/member.pb.h"

namespace lull {

inline void Append(v1::Payloads& payloads, std::string_view bytes) {
  payloads.mutable_data()->append(bytes);
  payloads.add_sizes(static_cast<uint32_t>(bytes.size()));
}

inline uint64_t ParentAt(const v1::Results& results, int at) {
  return at < results.parents_size() ? results.parents(at) : 0;
}

// Yields each payload in turn. The sizes must add up to the data.
class PayloadReader {
 public:
  explicit PayloadReader(const v1::Payloads& payloads)
      : data_(payloads.data().data()), size_(payloads.sizes().data()) {}

  std::string_view Next() {
    const std::string_view bytes(data_, *size_++);
    data_ += bytes.size();
    return bytes;
  }

 private:
  const char* data_;
  const uint32_t* size_;
};

}  // namespace lull
