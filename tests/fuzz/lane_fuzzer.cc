// Plays a member that writes anything anywhere in its lane, while the broker's ends use it.
#include <fuzzer/FuzzedDataProvider.h>

#include "wire/fault.h"
#include "wire/lane.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using lull::Ring;
  constexpr uint32_t kMaxMessage = 3 * Ring::kCapacity;
  static const std::string kReply(kMaxMessage, 'r');
  FuzzedDataProvider input(data, size);
  // On the heap, where a sanitizer guards its edges.
  const auto ring = std::make_unique<Ring>();
  lull::RingReader reader(*ring, kMaxMessage);
  lull::RingWriter writer(*ring);
  try {
    while (input.remaining_bytes() > 0) {
      const auto number = input.ConsumeIntegral<uint32_t>() >> input.ConsumeIntegralInRange(0, 31);
      const int action = input.ConsumeIntegralInRange(0, 4);
      if (action == 0) ring->written = number;
      if (action == 1) ring->read = number;
      if (action == 2) ring->bytes[number % Ring::kCapacity] = input.ConsumeIntegral<char>();
      if (action == 3 && !writer.busy()) writer.Begin(std::string_view(kReply).substr(0, number));
      if (action == 3) writer.Advance();
      if (action == 4 && reader.Advance() && reader.message().size() > kMaxMessage) std::abort();
    }
  } catch (const lull::Fault&) {
    // The broker would end this member.
  }
  return 0;
}
