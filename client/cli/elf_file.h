// What `lull exec` needs to know about a program or library.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace lull::cli {

class ElfFile {
 public:
  // A file that cannot be read, or is no ELF file of this machine's kind, is not valid.
  explicit ElfFile(const std::filesystem::path& path);
  ElfFile(const ElfFile&) = delete;
  ElfFile& operator=(const ElfFile&) = delete;
  ~ElfFile();

  bool valid() const;
  bool is_static() const;
  // True if a string in the file ends in `name`, as one in a symbol table would.
  bool Mentions(std::string_view name) const;

 private:
  std::string_view bytes_;
};

// The names of the shared libraries that the file loads, directly or not. It is not run.
std::vector<std::string> LibrariesOf(const std::filesystem::path& file);

}  // namespace lull::cli
