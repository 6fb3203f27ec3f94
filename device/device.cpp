#include <stoker/device/cpu/backend.h>
#include <stoker/device/device.h>
#include <stoker/device/internal/fail.h>
#include <stoker/device/internal/new_backend.h>
#include <stoker/device/internal/optional_module.h>

#include <map>
#include <mutex>
#include <ostream>
#include <utility>

namespace stoker {
namespace {

Backend& cpu_backend() {
  static Backend* const backend = cpu::make_backend().release();
  return *backend;
}

BackendFactory from_module(const std::string& module) {
  return [=](std::string_view text) {
    using Open = Backend*(std::string_view);
    return std::unique_ptr<Backend>(
        load_module<Open>(module, ("stoker_open_" + module).c_str())(text));
  };
}

struct OpenDevice {
  Backend* backend;
  int id;
};

struct Registry {
  // Recursive, so that a factory can open the device that it wraps.
  std::recursive_mutex mutex;
  std::map<std::string, BackendFactory, std::less<>> factories{{"cuda", from_module("cuda")},
                                                               {"remote", from_module("remote")},
                                                               {"ws", from_module("remote")},
                                                               {"wss", from_module("remote")}};
  std::map<std::string, OpenDevice, std::less<>> devices{{"cpu", {&cpu_backend(), 0}}};
  int next_id = 1;

  std::unique_ptr<Backend> make(std::string_view text) {
    const std::scoped_lock lock(mutex);
    if (text == "cpu") return cpu::make_backend();
    const auto factory = factories.find(text.substr(0, text.find(':')));
    if (factory == factories.end()) {
      fail("unknown device '{}'; the kinds are cpu, {}", text,
           listed(factories, [](const auto& entry) { return entry.first; }));
    }
    return factory->second(text);
  }

  OpenDevice open(std::string_view text) {
    const std::scoped_lock lock(mutex);
    if (const auto known = devices.find(text); known != devices.end()) return known->second;
    auto backend = make(text);
    const auto name = backend->name();
    if (!devices.contains(name)) devices[name] = {backend.release(), next_id++};
    return devices[std::string(text)] = devices[name];
  }
};

// Never destroyed: tensors in static storage may outlive any destructor here.
Registry& registry() {
  static auto* const instance = new Registry;
  return *instance;
}

}  // namespace

std::unique_ptr<Backend> new_backend(std::string_view text) { return registry().make(text); }

Device::Device() : backend_(&cpu_backend()) {}

Device::Device(std::string_view text) : Device() {
  const auto opened = registry().open(text);
  backend_ = opened.backend;
  id_ = opened.id;
}

void Device::refuse_downcast() const { fail("device {} has another type of back end", *this); }

std::string to_string(const Device& device) { return device.backend().name(); }

std::ostream& operator<<(std::ostream& out, const Device& device) {
  return out << to_string(device);
}

void register_backend(const std::string& scheme, BackendFactory factory) {
  const std::scoped_lock lock(registry().mutex);
  if (scheme == "cpu" || !registry().factories.emplace(scheme, std::move(factory)).second) {
    fail("the device scheme '{}' is taken; choose another", scheme);
  }
}

}  // namespace stoker
