#include <stoker/device/internal/fail.h>
#include <stoker/device/internal/optional_module.h>

#include <dlfcn.h>

#include <filesystem>

namespace stoker {
namespace {

std::filesystem::path module_path(const std::string& module) {
  static const char anchor = 0;
  Dl_info library{};
  dladdr(&anchor, &library);
  return std::filesystem::path(library.dli_fname).replace_filename("libstoker_" + module + ".so");
}

}  // namespace

bool has_module(const std::string& module) { return exists(module_path(module)); }

void* find_module_symbol(const std::string& module, const char* symbol) {
  const auto path = module_path(module);
  if (!exists(path)) fail("{} is unavailable: this copy of Stoker was built without it", module);
  void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* address = handle != nullptr ? dlsym(handle, symbol) : nullptr;
  if (address == nullptr) fail("{} is unavailable: {}", module, dlerror());
  return address;
}

}  // namespace stoker
