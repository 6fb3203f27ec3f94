#include <stoker/device/internal/optional_module.h>
#include <stoker/device/server.h>

namespace stoker {

std::unique_ptr<Server> Server::start(const ServerOptions& options) {
  using Start = Server*(const ServerOptions&);
  return std::unique_ptr<Server>(load_module<Start>("remote", "stoker_serve")(options));
}

}  // namespace stoker
