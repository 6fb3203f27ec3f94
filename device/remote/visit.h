#pragma once

#include <stoker/device/remote/channel.h>
#include <stoker/device/remote/client_memory.h>

#include <stop_token>

namespace stoker::remote {

/// Serves one client until it leaves, is dropped, or `stop` is requested, and frees all that it
/// had. Gives the reason.
std::string host_visit(std::unique_ptr<Channel> channel, const ServerOptions& options,
                       Allowance& allowance, const std::stop_token& stop);

}  // namespace stoker::remote
