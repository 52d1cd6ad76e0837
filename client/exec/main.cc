// The `lull` command of a build that has only the drop-in.
#include <lull/lull.h>

#include <cstdio>
#include <string_view>

#include "exec/exec.h"

int main(int argc, char** argv) {
  if (lull::exec::IsAskedFor(argc, argv)) return lull::exec::Run(argc, argv);
  const std::string_view first = argc > 1 ? argv[1] : "";
  if (first == "--version") return std::puts("lull " LULL_VERSION) < 0 ? LULL_SYSTEM : 0;
  const bool asked = first == "--help" || first == "-h";
  std::fputs("This Lull was built with the drop-in alone. See `lull exec --help`.\n",
             asked ? stdout : stderr);
  return asked ? 0 : LULL_UNSUPPORTED;
}
