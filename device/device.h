#pragma once

#include <stoker/device/backend.h>

#include <functional>
#include <iosfwd>
#include <memory>
#include <string>
#include <string_view>

namespace stoker {

/// A cheap handle on a back end. Back ends are opened once and live until the program ends.
class Device {
 public:
  /// The CPU.
  Device();
  /// "cpu", "cuda", "cuda:1", "remote", "ws://host:3000", or text that starts with a scheme given
  /// to `register_backend`.
  explicit Device(std::string_view text);

  /// Unique in this process; the CPU's is 0.
  int id() const { return id_; }
  bool is_cpu() const { return id_ == 0; }
  Backend& backend() const { return *backend_; }
  void synchronize() const { backend_->synchronize(); }

  /// The back end as its own type. Throws if it is another.
  template <class T>
  T& as() const {
    auto* backend = dynamic_cast<T*>(backend_);
    if (backend == nullptr) refuse_downcast();
    return *backend;
  }

  bool operator==(const Device&) const = default;

 private:
  [[noreturn]] void refuse_downcast() const;

  Backend* backend_;
  int id_ = 0;
};

std::string to_string(const Device& device);
std::ostream& operator<<(std::ostream& out, const Device& device);

/// Opens the device that the text names, or throws.
using BackendFactory = std::function<std::unique_ptr<Backend>(std::string_view text)>;

/// Makes `Device("scheme")` and `Device("scheme:...")` call `factory`, once for each spelling.
void register_backend(const std::string& scheme, BackendFactory factory);

}  // namespace stoker

template <>
struct std::hash<stoker::Device> {
  std::size_t operator()(const stoker::Device& device) const noexcept {
    return std::hash<int>{}(device.id());
  }
};
