#include <stoker/device/gpus.h>

#include <dlfcn.h>

#include <array>

namespace stoker {

std::vector<std::string> gpu_models() {
  static void* const driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
  const auto succeeds = [](const char* name, auto... arguments) {
    void* function = driver != nullptr ? dlsym(driver, name) : nullptr;
    return function != nullptr &&
           reinterpret_cast<int (*)(decltype(arguments)...)>(function)(arguments...) == 0;
  };
  int count = 0;
  if (!succeeds("cuInit", 0U) || !succeeds("cuDeviceGetCount", &count)) return {};
  std::vector<std::string> models;
  for (int i = 0; i < count; ++i) {
    int gpu = 0;
    std::array<char, 256> name{};
    const bool is_named = succeeds("cuDeviceGet", &gpu, i) &&
                          succeeds("cuDeviceGetName", name.data(), int{name.size()}, gpu);
    models.emplace_back(is_named ? name.data() : "NVIDIA GPU");
  }
  return models;
}

}  // namespace stoker
