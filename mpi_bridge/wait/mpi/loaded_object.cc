#include "mpi/loaded_object.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

namespace lull::wait {
namespace {

// Nothing states the size of the symbol table, but its hash table reaches the last symbol.
size_t CountSymbols(const uint32_t* gnu_hash, const uint32_t* old_hash) {
  if (old_hash != nullptr) return old_hash[1];
  if (gnu_hash == nullptr) return 0;
  const uint32_t first_hashed = gnu_hash[1];
  const std::span buckets(gnu_hash + 4 + 2 * gnu_hash[2], gnu_hash[0]);
  uint32_t last = std::ranges::max(buckets);
  if (last < first_hashed) return first_hashed;
  const uint32_t* chains = buckets.data() + buckets.size();
  while ((chains[last - first_hashed] & 1) == 0) ++last;
  return last + 1;
}

}  // namespace

LoadedObject::LoadedObject(const dl_phdr_info& info)
    : path_(info.dlpi_name), base_(info.dlpi_addr), segments_(info.dlpi_phdr, info.dlpi_phnum) {
  const auto dynamic = std::ranges::find(segments_, PT_DYNAMIC, &Elf64_Phdr::p_type);
  if (dynamic == segments_.end()) return;
  const auto value = [&](int64_t tag) -> uint64_t {
    const auto* entry = reinterpret_cast<const Elf64_Dyn*>(base_ + dynamic->p_vaddr);
    while (entry->d_tag != tag && entry->d_tag != DT_NULL) ++entry;
    return entry->d_tag == tag ? entry->d_un.d_val : 0;
  };
  // The loader has made these addresses absolute, unless the table is read-only.
  const auto table = [&](int64_t tag) {
    const uint64_t address = value(tag);
    return reinterpret_cast<void*>(address != 0 && address < base_ ? base_ + address : address);
  };
  names_ = static_cast<const char*>(table(DT_STRTAB));
  symbols_ = {static_cast<Elf64_Sym*>(table(DT_SYMTAB)),
              CountSymbols(static_cast<const uint32_t*>(table(DT_GNU_HASH)),
                           static_cast<const uint32_t*>(table(DT_HASH)))};
  data_relocations_ = {static_cast<const Elf64_Rela*>(table(DT_RELA)),
                       value(DT_RELASZ) / sizeof(Elf64_Rela)};
  data_relocations_ = data_relocations_.subspan(value(DT_RELACOUNT));  // those name no symbol
  call_relocations_ = {static_cast<const Elf64_Rela*>(table(DT_JMPREL)),
                       value(DT_PLTRELSZ) / sizeof(Elf64_Rela)};
}

std::vector<LoadedObject> LoadedObject::All() {
  std::vector<LoadedObject> objects;
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t /*size*/, void* all) {
        static_cast<std::vector<LoadedObject>*>(all)->push_back(LoadedObject(*info));
        return 0;
      },
      &objects);
  return objects;
}

std::optional<LoadedObject> LoadedObject::Containing(const void* address) {
  for (const LoadedObject& object : All()) {
    if (object.Contains(address)) return object;
  }
  return std::nullopt;
}

bool LoadedObject::Contains(const void* address) const {
  return SegmentAt(address, PT_LOAD) != nullptr;
}

void* LoadedObject::Find(const char* name) const {
  void* handle = dlopen(path_, RTLD_LAZY | RTLD_NOLOAD);
  if (handle == nullptr) return nullptr;
  void* address = dlsym(handle, name);
  dlclose(handle);  // which also clears dlerror
  return address;
}

bool LoadedObject::Defines(std::string_view name) const {
  return std::ranges::any_of(Exports(), [&](const char* defined) { return defined == name; });
}

bool LoadedObject::Imports(std::string_view name) const {
  bool found = false;
  ForEachImport([&](const Elf64_Sym& symbol, void** /*slot*/) { found |= NameOf(symbol) == name; });
  return found;
}

std::vector<const char*> LoadedObject::Exports() const {
  std::vector<const char*> names;
  for (const Elf64_Sym& symbol : symbols_) {
    if (symbol.st_shndx != SHN_UNDEF) names.push_back(NameOf(symbol));
  }
  return names;
}

void LoadedObject::Redirect(std::string_view name, void* target) const {
  ForEachImport([&](const Elf64_Sym& symbol, void** slot) {
    if (NameOf(symbol) == name) Write(slot, target);
  });
}

void LoadedObject::ClearWeakReferences(const LoadedObject& owner,
                                       bool (*is_wrong)(const char*)) const {
  ForEachImport([&](const Elf64_Sym& symbol, void** slot) {
    if (ELF64_ST_BIND(symbol.st_info) == STB_WEAK && owner.Contains(*slot) &&
        is_wrong(NameOf(symbol))) {
      Write(slot, nullptr);
    }
  });
}

void LoadedObject::Hide(std::string_view name) const {
  // The loader takes a symbol with no value for an undefined one.
  for (Elf64_Sym& symbol : symbols_) {
    if (NameOf(symbol) == name) Write(&symbol.st_value, nullptr);
  }
}

template <class Visit>
void LoadedObject::ForEachImport(Visit visit) const {
  for (const auto relocations : {data_relocations_, call_relocations_}) {
    for (const Elf64_Rela& relocation : relocations) {
      const size_t index = ELF64_R_SYM(relocation.r_info);
      // An object that exports nothing has an empty hash table, so `index` may be past the count.
      const Elf64_Sym& symbol = *(symbols_.data() + index);
      if (index == 0 || symbol.st_shndx != SHN_UNDEF || relocation.r_addend != 0) continue;
      visit(symbol, reinterpret_cast<void**>(base_ + relocation.r_offset));
    }
  }
}

const Elf64_Phdr* LoadedObject::SegmentAt(const void* address, uint32_t type) const {
  const uintptr_t offset = reinterpret_cast<uintptr_t>(address) - base_;
  const auto found = std::ranges::find_if(segments_, [&](const Elf64_Phdr& segment) {
    return segment.p_type == type && offset - segment.p_vaddr < segment.p_memsz;
  });
  return found == segments_.end() ? nullptr : &*found;
}

// Leaves the page as protected as it was. If the system forbids the change, it writes nothing.
void LoadedObject::Write(void* word, const void* value) const {
  const auto page_size = static_cast<uintptr_t>(getpagesize());
  auto* page = reinterpret_cast<char*>(reinterpret_cast<uintptr_t>(word) / page_size * page_size);
  const uint32_t flags = SegmentAt(word, PT_LOAD)->p_flags;
  // The loader has sealed the pages that end within this segment.
  const bool sealed = SegmentAt(page + page_size - 1, PT_GNU_RELRO) != nullptr;
  const int protection = PROT_READ | ((flags & PF_X) != 0 ? PROT_EXEC : 0) |
                         ((flags & PF_W) != 0 && !sealed ? PROT_WRITE : 0);
  if (mprotect(page, page_size, protection | PROT_WRITE) != 0) return;
  std::memcpy(word, &value, sizeof value);
  mprotect(page, page_size, protection);
}

}  // namespace lull::wait
