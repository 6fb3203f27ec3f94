#include <stoker/dataset/internal/known.h>

#include "fixtures.h"

#include <httplib.h>

#include <atomic>
#include <future>
#include <thread>

namespace stoker::test {
namespace {

// The first test vector of FIPS 180-2.
const RemoteFile abc{"abc", 3, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"};

/// A web server on loopback, and an empty cache.
class Site {
 public:
  Site() {
    setenv("XDG_CACHE_HOME", cache_.path().c_str(), 1);
    setenv("no_proxy", "127.0.0.1", 1);
    unsetenv("STOKER_MIRROR");
    const auto serve = [this](const std::string& path, const std::string& body) {
      server_.Get(path, [this, body](const httplib::Request&, httplib::Response& response) {
        ++requests;
        response.set_content(body, "application/octet-stream");
      });
    };
    serve("/good/abc", "abc");
    serve("/mirror/toy/abc", "abc");
    serve("/wrong/abc", "abd");
    serve("/short/abc", "ab");
    serve("/endless/abc", std::string(1 << 20, 'a'));
    server_.Get("/moved/abc",
                [](const auto&, auto& response) { response.set_redirect("/good/abc"); });
    port_ = server_.bind_to_any_port("127.0.0.1");
    thread_ = std::thread([this] { server_.listen_after_bind(); });
    while (!server_.is_running()) std::this_thread::yield();
  }
  Site(const Site&) = delete;
  Site& operator=(const Site&) = delete;
  ~Site() {
    server_.stop();
    thread_.join();
    unsetenv("XDG_CACHE_HOME");
  }

  std::string url(const std::string& path, const std::string& user = "") const {
    return "http://" + user + "127.0.0.1:" + std::to_string(port_) + path;
  }
  std::filesystem::path fetch(const std::string& path) const {
    return obtain({"toy", url(path), {abc}}, {});
  }
  std::filesystem::path folder() const { return cache_.path() / "stoker" / "toy"; }

  std::atomic<int> requests = 0;

 private:
  TemporaryFolder cache_;
  httplib::Server server_;
  int port_;
  std::thread thread_;
};

TEST_CASE("a known dataset is downloaded once, however many ask for it") {
  const Site site;
  std::vector<std::future<std::filesystem::path>> askers;
  askers.reserve(4);
  for (int i = 0; i < 4; ++i) {
    askers.push_back(std::async(std::launch::async, [&] { return site.fetch("/moved/"); }));
  }
  for (auto& asker : askers) CHECK(asker.get() == site.folder());
  CHECK(content_of(site.folder() / "abc") == "abc");
  CHECK(site.requests == 1);
}

TEST_CASE("a bad download leaves nothing, and a later one works") {
  const Site site;
  CHECK_ERROR(site.fetch("/wrong/"), "/wrong/abc does not match its published size and checksum");
  CHECK_ERROR(site.fetch("/short/"), "does not match");
  CHECK_ERROR(site.fetch("/endless/"), "does not match");
  CHECK_ERROR(site.fetch("/gone/"), "404");
  CHECK(is_empty(site.folder()));
  CHECK(content_of(site.fetch("/good/") / "abc") == "abc");
}

TEST_CASE("a cache that cannot be written to is bypassed with a warning") {
  const Site site;
  setenv("XDG_CACHE_HOME", "/proc/no-cache-here", 1);  // Not even root can write there.
  std::string notices;
  for (int i = 0; i < 2; ++i) {
    const auto folder = obtain({"toy", site.url("/good/"), {abc}},
                               [&](const std::string& notice) { notices += notice; });
    CHECK(content_of(folder / "abc") == "abc");
  }
  CHECK(notices.find("cannot be written to") != std::string::npos);
  CHECK(site.requests == 1);
}

TEST_CASE("a system copy comes before a download") {
  const Site site;
  const TemporaryFolder share;
  share.write("datasets/toy/abc", "abc");
  setenv("XDG_DATA_DIRS", share.path().c_str(), 1);
  CHECK(site.fetch("/good/") == share.path() / "datasets" / "toy");
  CHECK(site.requests == 0);
  unsetenv("XDG_DATA_DIRS");
}

TEST_CASE("a mirror replaces the publisher, and its password is never shown") {
  const Site site;
  setenv("STOKER_MIRROR", site.url("/gone", "me:secret@").c_str(), 1);
  CHECK_ERROR(site.fetch("/good/"), "cannot read " + site.url("/gone/toy/abc"));
  setenv("STOKER_MIRROR", site.url("/mirror").c_str(), 1);
  CHECK(content_of(site.fetch("/gone/") / "abc") == "abc");
  unsetenv("STOKER_MIRROR");
}

}  // namespace
}  // namespace stoker::test
