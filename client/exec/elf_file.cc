#include "exec/elf_file.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>

#include <array>
#include <cstring>

#include "wire/fd.h"

namespace lull::exec {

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

template <class Record>
Record ElfFile::At(size_t offset) const {
  Record record{};
  if (offset < bytes_.size()) bytes_.copy(reinterpret_cast<char*>(&record), sizeof record, offset);
  return record;
}

bool ElfFile::is_static() const {
  const auto header = At<Elf64_Ehdr>(0);
  for (size_t at = 0; at < header.e_phnum; ++at) {
    if (At<Elf64_Phdr>(header.e_phoff + at * sizeof(Elf64_Phdr)).p_type == PT_INTERP) return false;
  }
  return true;
}

bool ElfFile::Mentions(std::string_view name) const {
  return memmem(bytes_.data(), bytes_.size(), (std::string(name) + '\0').data(), name.size() + 1) !=
         nullptr;
}

bool ElfFile::ImportsMpi() const {
  const auto header = At<Elf64_Ehdr>(0);
  const auto section = [&](size_t at) {
    return At<Elf64_Shdr>(header.e_shoff + at * sizeof(Elf64_Shdr));
  };
  for (size_t index = 0; index < header.e_shnum; ++index) {
    const Elf64_Shdr symbols = section(index);
    if (symbols.sh_type != SHT_DYNSYM) continue;
    for (size_t at = 0; at < std::min(symbols.sh_size, bytes_.size()); at += sizeof(Elf64_Sym)) {
      const auto symbol = At<Elf64_Sym>(symbols.sh_offset + at);
      const auto start =
          At<std::array<char, 4>>(section(symbols.sh_link).sh_offset + symbol.st_name);
      const std::string_view prefix(start.data(), start.size());
      if (symbol.st_shndx == SHN_UNDEF &&
          (prefix == "MPI_" || prefix == "PMPI" || prefix == "mpi_"))
        return true;
    }
  }
  return false;
}

}  // namespace lull::exec
