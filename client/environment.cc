#include "environment.h"

#include <absl/strings/numbers.h>
#include <dlfcn.h>
#include <link.h>

#include "wire/fault.h"

namespace lull {

std::chrono::duration<double> ReconnectPatience() {
  double seconds = 0;
  if (!absl::SimpleAtod(Environment("LULL_RECONNECT_SECONDS", "60"), &seconds) || !(seconds > 0)) {
    throw Fault(v1::CODE_INVALID, "LULL_RECONNECT_SECONDS must be a positive number");
  }
  return std::chrono::duration<double>(std::min(seconds, 1e8));
}

std::filesystem::path InstallPrefix() {
  Dl_info symbol{};
  link_map* object = nullptr;
  dladdr1(reinterpret_cast<void*>(&InstallPrefix), &symbol, reinterpret_cast<void**>(&object),
          RTLD_DL_LINKMAP);
  const char* path = *object->l_name != '\0' ? object->l_name : "/proc/self/exe";
  return std::filesystem::canonical(path).parent_path().parent_path();
}

}  // namespace lull
