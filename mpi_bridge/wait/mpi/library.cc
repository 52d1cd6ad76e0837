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

// A program that links its MPI may test for a function before it calls any.
[[gnu::constructor]] void OpenLinkedLibrary() {
  mpi_is_linked = Search(RTLD_NEXT, "PMPI_Init") != nullptr;
  if (mpi_is_linked) library.Open(nullptr);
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
  object_ = LoadedObject::Containing(AnyDefinition(caller, "PMPI_Init"));
  if (!object_) return false;
  dlopen(object_->path(), RTLD_LAZY | RTLD_NOLOAD);  // it must stay, since we keep its addresses
  WithdrawMissingFunctions();
  return true;
}

void Library::WithdrawMissingFunctions() const {
  std::vector<void*> missing;
  for (const char* name : Self().Exports()) {
    if (std::string_view(name).find("MPI") > 1 || Has(name)) continue;
    missing.push_back(Self().Find(name));
    Self().Hide(name);
  }
  if (missing.empty()) return;
  for (const LoadedObject& object : LoadedObject::All()) object.ClearWeakReferences(missing);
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
  return next != nullptr && Open(nullptr) && !object_->Contains(next) ? next : otherwise;
}

}  // namespace lull::wait
