#include "mpi/library.h"

#include <dlfcn.h>
#include <lull/lull.h>

#include <string>

#include "process.h"

namespace lull::wait {
namespace {

const LoadedObject& Self() {
  static const LoadedObject self = *LoadedObject::Containing(&library);
  return self;
}

// The program must not find our failed search in dlerror.
void* Search(void* scope, const char* name) {
  void* address = dlsym(scope, name);
  if (address == nullptr) dlerror();
  return address;
}

void* FindBeyondSelf(const LoadedObject& object, const char* name) {
  void* address = object.Find(name);
  return Self().Contains(address) ? nullptr : address;
}

bool mpi_is_linked = false;

void ClearWeakReferences(bool (*is_missing)(const char*)) {
  for (const LoadedObject& object : LoadedObject::All())
    object.ClearWeakReferences(Self(), is_missing);
}

// A program may test for a function before it calls any, even for MPI_Init itself.
[[gnu::constructor]] void OpenLinkedLibrary() {
  mpi_is_linked = Search(RTLD_NEXT, "PMPI_Init") != nullptr;
  if (mpi_is_linked) {
    library.Open(nullptr);
  } else {
    ClearWeakReferences([](const char* name) { return Search(RTLD_NEXT, name) == nullptr; });
  }
}

}  // namespace

// An MPI that was loaded later may have made itself global since the caller was bound.
void* DefinitionFor(const void* caller, const char* name) {
  void* global = Search(RTLD_NEXT, name);
  if (global != nullptr && mpi_is_linked) return global;
  const auto object = LoadedObject::Containing(caller);
  void* own = object ? FindBeyondSelf(*object, name) : nullptr;
  return own != nullptr ? own : global;
}

bool UsesStandIn(const void* caller) {
  if (mpi_is_linked) return false;
  const auto owner = LoadedObject::Containing(DefinitionFor(caller, "MPI_Init"));
  return owner && !owner->Imports("PMPI_Init") && owner->Find("PMPI_Init") == nullptr;
}

void* AnyDefinition(const void* caller, const char* name) {
  if (void* usual = DefinitionFor(caller, name)) return usual;
  for (const LoadedObject& object : LoadedObject::All()) {
    if (void* found = FindBeyondSelf(object, name)) return found;
  }
  return nullptr;
}

bool Library::Open(const void* caller) {
  const std::lock_guard lock(mutex_);
  if (object_) return true;
  // A profiler such as Darshan defines PMPI_Init too.
  const void* function = AnyDefinition(caller, "PMPI_Get_version");
  object_ =
      LoadedObject::Containing(function != nullptr ? function : AnyDefinition(caller, "PMPI_Init"));
  if (!object_) return false;
  dlopen(object_->path(), RTLD_LAZY | RTLD_NOLOAD);  // it must stay, since we keep its addresses
  WithdrawMissingFunctions();
  return true;
}

void Library::WithdrawMissingFunctions() const {
  for (const char* name : Self().Exports()) {
    if (name != std::string_view("fi_fabric") && !Has(name)) Self().Hide(name);
  }
  ClearWeakReferences([](const char* name) { return !library.Has(name); });
}

void* Library::Function(const char* name) const {
  void* next = Search(RTLD_NEXT, name);
  return next != nullptr ? next : object_->Find(name);
}

// The program may have its own copy of a library's variable, and that copy is then the one in use.
void* Library::Variable(const char* name) const {
  void* global = Search(RTLD_DEFAULT, name);
  return global != nullptr ? global : object_->Find(name);
}

void* Library::Real(const char* name) {
  void* function = Open(nullptr) ? Function((std::string("P") + name).c_str()) : nullptr;
  // A serial stand-in for MPI has no profiling interface.
  if (function == nullptr) function = AnyDefinition(nullptr, name);
  if (function == nullptr) Refuse(LULL_UNSUPPORTED, "no MPI in this program defines %s", name);
  return function;
}

void* Library::ProfilerOr(const char* name, void* otherwise) {
  void* next = Search(RTLD_NEXT, name);
  // Where both names are one function, our wrapper reaches it.
  const bool is_profilers = next != nullptr && Open(nullptr) && !object_->Contains(next) &&
                            next != Function((std::string("P") + name).c_str());
  return is_profilers ? next : otherwise;
}

}  // namespace lull::wait
