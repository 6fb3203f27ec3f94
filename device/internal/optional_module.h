#pragma once

#include <string>

namespace stoker {

/// Whether it was built.
bool has_module(const std::string& module);

/// Loads `libstoker_<module>.so` from beside this library and finds a C symbol in it.
/// Throws, with the reason, if the module was not built or its own libraries are missing.
void* find_module_symbol(const std::string& module, const char* symbol);

template <class Function>
Function* load_module(const std::string& module, const char* symbol) {
  return reinterpret_cast<Function*>(find_module_symbol(module, symbol));
}

}  // namespace stoker
