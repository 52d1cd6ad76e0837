#include "cli/elf_file.h"

#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include <cstring>

#include "subprocess.h"
#include "wire/fd.h"

namespace lull::cli {

ElfFile::ElfFile(const std::filesystem::path& path) {
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  const auto size = static_cast<size_t>(lseek(*file, 0, SEEK_END));
  const void* memory = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, *file, 0);
  if (memory != MAP_FAILED) bytes_ = {static_cast<const char*>(memory), size};
}

ElfFile::~ElfFile() {
  if (!bytes_.empty()) munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

bool ElfFile::valid() const {
  return bytes_.size() >= sizeof(Elf64_Ehdr) && bytes_.starts_with(ELFMAG) &&
         bytes_[EI_CLASS] == ELFCLASS64;
}

bool ElfFile::is_static() const {
  const auto* header = reinterpret_cast<const Elf64_Ehdr*>(bytes_.data());
  for (size_t at = header->e_phoff, left = header->e_phnum;
       left > 0 && at <= bytes_.size() - sizeof(Elf64_Phdr); at += sizeof(Elf64_Phdr), --left) {
    Elf64_Phdr segment;
    std::memcpy(&segment, &bytes_[at], sizeof segment);
    if (segment.p_type == PT_INTERP) return false;
  }
  return true;
}

bool ElfFile::Mentions(std::string_view name) const {
  return memmem(bytes_.data(), bytes_.size(), (std::string(name) + '\0').data(), name.size() + 1) !=
         nullptr;
}

std::vector<std::string> LibrariesOf(const std::filesystem::path& file) {
  Dl_info loader{};
  dladdr(reinterpret_cast<void*>(getauxval(AT_BASE)), &loader);
  // Unlike --list, this also names the libraries that are not found.
  const std::string listing =
      OutputOf({loader.dli_fname, std::filesystem::absolute(file)}, {"LD_TRACE_LOADED_OBJECTS=1"});
  std::vector<std::string> names;
  for (const auto line : absl::StrSplit(listing, '\t', absl::SkipEmpty())) {
    names.emplace_back(line.substr(0, line.find(' ')));
  }
  return names;
}

}  // namespace lull::cli
