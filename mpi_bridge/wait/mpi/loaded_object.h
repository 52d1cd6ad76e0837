// A program or shared library in this process, as the dynamic loader has mapped it.
#pragma once

#include <link.h>

#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace lull::wait {

class LoadedObject {
 public:
  // In the order of loading.
  static std::vector<LoadedObject> All();
  static std::optional<LoadedObject> Containing(const void* address);

  bool Contains(const void* address) const;
  const char* path() const { return path_; }

  // Searches this object and the libraries that it needs. Null if none of them has `name`.
  void* Find(const char* name) const;

  bool Defines(std::string_view name) const;
  bool Imports(std::string_view name) const;

  // The names that it defines.
  std::vector<const char*> Exports() const;

  // Makes this object's calls of the function `name` go to `target`. Other objects are unaffected.
  void Redirect(std::string_view name, void* target) const;

  // Makes each of its weak references null that the loader bound to `owner`, if `is_wrong(name)`.
  void ClearWeakReferences(const LoadedObject& owner, bool (*is_wrong)(const char*)) const;

  // Makes later searches pass over this object's definition of `name`.
  void Hide(std::string_view name) const;

 private:
  explicit LoadedObject(const dl_phdr_info& info);

  // Calls `visit(symbol, slot)` for each place that holds the address of an imported symbol.
  template <class Visit>
  void ForEachImport(Visit visit) const;
  const Elf64_Phdr* SegmentAt(const void* address, uint32_t type) const;
  void Write(void* word, const void* value) const;
  const char* NameOf(const Elf64_Sym& symbol) const { return names_ + symbol.st_name; }

  const char* path_;
  uintptr_t base_;
  std::span<const Elf64_Phdr> segments_;
  const char* names_ = nullptr;
  std::span<Elf64_Sym> symbols_;
  std::span<const Elf64_Rela> data_relocations_;
  std::span<const Elf64_Rela> call_relocations_;
};

}  // namespace lull::wait
