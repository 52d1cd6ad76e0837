// What `lull exec` needs to know about a program or library.
#pragma once

#include <filesystem>
#include <string_view>

namespace lull::exec {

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
  // True if it calls a function of MPI in a shared library.
  bool ImportsMpi() const;

 private:
  // Zeros for what lies beyond the file.
  template <class Record>
  Record At(size_t offset) const;

  std::string_view bytes_;
};

}  // namespace lull::exec
