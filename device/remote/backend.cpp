#include <stoker/device/internal/environment.h>
#include <stoker/device/remote/link.h>

#include <algorithm>
#include <atomic>

namespace stoker::remote {
namespace {

/// One connection's share of the server's memory, and its ids.
struct Account {
  explicit Account(const Address& address) : link(Link::open(address)) {}

  std::shared_ptr<Link> link;
  std::atomic<Id> last_id = 0;
  std::atomic<std::int64_t> used = 0;
};

struct RemoteBuffer final : Buffer {
  RemoteBuffer(std::shared_ptr<Account> owner, std::int64_t size)
      : Buffer{nullptr, size}, account(std::move(owner)) {
    const auto left = account->link->welcome().memory_bytes - account->used;
    if (with_overhead(bytes) > left) {
      refuse(RemoteError::Kind::OutOfMemory,
             "out of memory on the remote device: {} MB asked for, and {} MB left of this client's "
             "share",
             ceil_div(bytes, 1'000'000), left / 1'000'000);
    }
    account->link->send(request::Allocate{id, bytes});
    account->used += with_overhead(bytes);
  }
  RemoteBuffer(const RemoteBuffer&) = delete;
  RemoteBuffer& operator=(const RemoteBuffer&) = delete;
  // NOLINTNEXTLINE(bugprone-exception-escape): only if no memory is left.
  ~RemoteBuffer() {
    account->link->let_go(request::Release{id});
    account->used -= with_overhead(bytes);
  }

  std::shared_ptr<Account> account;
  Id id = ++account->last_id;
};

Place place_of(Binding binding) {
  if (binding.buffer == nullptr) return {};
  return {static_cast<const RemoteBuffer*>(binding.buffer)->id, binding.offset_bytes};
}

std::vector<Place> places_of(std::span<const Binding> bindings) {
  std::vector<Place> places(bindings.size());
  std::ranges::transform(bindings, places.begin(), place_of);
  return places;
}

class RemoteProgram final : public Executable {
 public:
  RemoteProgram(std::shared_ptr<Account> account, std::vector<Instruction> instructions)
      : account_(std::move(account)) {
    account_->link->send(request::Prepare{id_, std::move(instructions)});
  }
  RemoteProgram(const RemoteProgram&) = delete;
  RemoteProgram& operator=(const RemoteProgram&) = delete;
  // NOLINTNEXTLINE(bugprone-exception-escape): only if no memory is left.
  ~RemoteProgram() override { account_->link->let_go(request::Forget{id_}); }

  void run(std::span<const Binding> bindings) override {
    account_->link->send(request::Replay{id_, places_of(bindings)}, true);
  }

 private:
  std::shared_ptr<Account> account_;
  Id id_ = ++account_->last_id;
};

class RemoteBackend final : public Backend {
 public:
  explicit RemoteBackend(Address address)
      : address_(std::move(address)), account_(std::make_shared<Account>(address_)) {}

  std::string name() const override { return address_.text(); }

  std::shared_ptr<Buffer> allocate(std::int64_t bytes) override {
    return std::make_shared<RemoteBuffer>(renewed_account(), bytes);
  }

  void write(Binding target, std::span<const std::byte> source) override {
    const std::string_view bytes(reinterpret_cast<const char*>(source.data()), source.size());
    const auto [buffer, offset] = place_of(target);
    const auto link = account()->link;
    // The server takes chunks best one buffer at a time.
    std::unique_lock turn(long_writes_, std::defer_lock);
    if (std::ssize(bytes) > chunk_bytes) turn.lock();
    for (std::int64_t done = 0; done < std::ssize(bytes); done += chunk_bytes)
      link->send(request::Write{{buffer, offset + done}, bytes.substr(done, chunk_bytes)});
  }

  std::unique_ptr<Download> download(Binding source, std::int64_t bytes) override {
    return account()->link->ask(request::Read{place_of(source), bytes}, bytes);
  }

  void read(Binding source, std::span<std::byte> target) override {
    std::ranges::copy(download(source, std::ssize(target))->wait(), target.begin());
  }

  void run(std::span<const Instruction> instructions, std::span<const Binding> bindings) override {
    account()->link->send(
        request::Run{{instructions.begin(), instructions.end()}, places_of(bindings)});
  }

  void synchronize() override { account()->link->ask(request::Synchronize{}, 0)->wait(); }

  std::unique_ptr<Executable> prepare(std::vector<Instruction> instructions) override {
    return std::make_unique<RemoteProgram>(renewed_account(), std::move(instructions));
  }

  std::int64_t smallest_shared_buffer() const override {
    return account()->link->welcome().smallest_shared_buffer;
  }

  std::optional<MemorySizes> memory() const override {
    const auto now = account();
    const auto total = now->link->welcome().memory_bytes;
    return {{total - now->used, total}};
  }

 private:
  std::shared_ptr<Account> account() const {
    const std::scoped_lock lock(mutex_);
    return account_;
  }

  /// Connects again if the connection is lost, and nothing that it held is still wanted.
  std::shared_ptr<Account> renewed_account() {
    const std::scoped_lock lock(mutex_);
    if (account_.use_count() == 1 && account_->link->is_lost())
      account_ = std::make_shared<Account>(address_);
    return account_;
  }

  Address address_;
  mutable std::mutex mutex_;
  std::shared_ptr<Account> account_;
  std::mutex long_writes_;
};

}  // namespace
}  // namespace stoker::remote

extern "C" [[gnu::visibility("default")]] stoker::Backend* stoker_open_remote(
    std::string_view text) {
  using namespace stoker::remote;
  const std::string chosen = stoker::environment("STOKER_REMOTE_ADDRESS");
  if (text == "remote") text = chosen.empty() ? std::string_view("ws://127.0.0.1:3000") : chosen;
  return new RemoteBackend(Address::parse(text));
}
