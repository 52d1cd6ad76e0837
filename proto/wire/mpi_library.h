// Tells an MPI's main library by its file name, for the drop-in and for `lull exec`.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace lull {

inline bool IsMpiLibrary(std::string_view path) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"libmpi.so", "libmpich.so", "libmpi_abi.so", "libmpi_ibm.so",
                                       "libmpi_cray.so", "libmpi_gnu"});
  path.remove_prefix(path.rfind('/') + 1);
  return std::ranges::any_of(kNames, [&](std::string_view name) { return path.starts_with(name); });
}

}  // namespace lull
