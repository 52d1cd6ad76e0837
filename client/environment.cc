#include "environment.h"

#include <dlfcn.h>
#include <link.h>

namespace lull {

std::filesystem::path InstallPrefix() {
  Dl_info symbol{};
  link_map* object = nullptr;
  dladdr1(reinterpret_cast<void*>(&InstallPrefix), &symbol, reinterpret_cast<void**>(&object),
          RTLD_DL_LINKMAP);
  const char* path = *object->l_name != '\0' ? object->l_name : "/proc/self/exe";
  return std::filesystem::canonical(path).parent_path().parent_path();
}

}  // namespace lull
