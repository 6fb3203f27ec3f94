#include <stoker/dataset/internal/files.h>
#include <stoker/dataset/internal/text.h>
#include <stoker/device/internal/environment.h>
#include <stoker/device/internal/fail.h>
#include <stoker/device/resources.h>
#include <stoker/device/server.h>

#include "commands.h"
#include "data_flags.h"
#include "terminal.h"

#include <nlohmann/json.hpp>

#include <csignal>

namespace stoker::cli {
namespace {

void add_serve_flags(Flags& flags) {
  flags.group("Serving");
  flags.add("listen", "HOST:PORT", "Beyond loopback, it needs a token and TLS", "127.0.0.1:3000");
  flags.add("device", "NAME", "cpu, cuda or cuda:N", "cpu");
  flags.add("threads", "N", "Threads for arithmetic (default: every core)");
  flags.group("Access");
  flags.add("token-file", "FILE",
            "Holds the token that clients must give (default: $STOKER_REMOTE_TOKEN)");
  flags.add("cert", "FILE", "The certificate chain for TLS, as PEM");
  flags.add("key", "FILE", "Its private key");
  flags.add_switch("insecure-no-tls", "Let the token and all data cross the network in the clear");
  flags.group("Limits");
  flags.add("memory", "SIZE", "For each client (default: half of what the device has free)");
  flags.add("clients", "N", "At the same time", "16");
  flags.add("idle", "SECONDS", "Drop a client that asks for nothing for so long", "3600");
  flags.add("silence", "SECONDS", "Drop one that answers no ping for so long", "60");
}

std::string read_token(const Flags& flags) {
  if (!flags.given("token-file")) return std::string(trimmed(environment("STOKER_REMOTE_TOKEN")));
  const std::string file = flags.text("token-file");
  std::string token(trimmed(utf8_text(read_file(file), file)));
  if (token.empty()) fail("{} has no token", file);
  return token;
}

}  // namespace

void serve(std::span<char*> arguments) {
  Flags flags("serve",
              "Offers a device to other processes and machines, as --device ws://HOST:PORT.", {});
  add_serve_flags(flags);
  if (!flags.parse(arguments)) return;
  // Before there are threads, so that they all leave these to `sigwait`.
  sigset_t stops;
  sigemptyset(&stops);
  for (const int stop : {SIGINT, SIGTERM}) sigaddset(&stops, stop);
  pthread_sigmask(SIG_BLOCK, &stops, nullptr);
  std::signal(SIGPIPE, SIG_IGN);  // A log that nobody reads is no reason to drop the clients.

  read_threads(flags);
  ServerOptions options{.listen = flags.text("listen"),
                        .device = to_string(read_device(flags)),
                        .token = read_token(flags),
                        .certificate = flags.text("cert"),
                        .key = flags.text("key"),
                        .waive_tls = flags.given("insecure-no-tls"),
                        .clients = static_cast<int>(flags.integer("clients", 1, 1024)),
                        .silence = std::chrono::duration<double>(flags.number("silence")),
                        .idle = std::chrono::duration<double>(flags.number("idle")),
                        .log = [](const std::string& line) { print_line(stderr, line); }};
  if (flags.given("memory")) options.memory_bytes = flags.bytes("memory");
  const auto server = Server::start(options);
  const Report report(flags.given("json"));
  report.line(std::format("Serving {} at {}", options.device, server->address()));
  report.finish({{"address", server->address()}, {"device", options.device}});
  std::fflush(stdout);
  int signal = 0;
  sigwait(&stops, &signal);
  pthread_sigmask(SIG_UNBLOCK, &stops, nullptr);  // A second one ends it at once.
}

}  // namespace stoker::cli
