#include <stoker/dataset/internal/files.h>
#include <stoker/dataset/internal/text.h>
#include <stoker/dataset/storage/http.h>
#include <stoker/dataset/storage/patience.h>
#include <stoker/device/internal/environment.h>
#include <stoker/device/internal/fail.h>
#include <stoker/device/internal/forks.h>

#include <concurrentqueue.h>
#include <curl/curl.h>
#include <pugixml.hpp>

#include <algorithm>
#include <array>
#include <format>
#include <random>
#include <utility>

namespace stoker::http {
namespace {

/// A handle with its open connections, borrowed from those that the process keeps.
class Connection {
 public:
  Connection() {
    [[maybe_unused]] static const auto is_ready = curl_global_init(CURL_GLOBAL_DEFAULT);
    // Those from before a fork are left alone, as their sockets are the parent's.
    while (idle().try_dequeue(kept_) && kept_.forks != fork_count()) kept_ = {};
    if (kept_.handle == nullptr) kept_ = {curl_easy_init(), fork_count()};
    curl_easy_reset(kept_.handle);
  }
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() {
    constexpr std::size_t most_idle = 64;
    if (idle().size_approx() >= most_idle || !idle().enqueue(kept_))
      curl_easy_cleanup(kept_.handle);
  }

  CURL* get() const { return kept_.handle; }

 private:
  struct Kept {
    CURL* handle = nullptr;
    int forks = 0;
  };

  static moodycamel::ConcurrentQueue<Kept>& idle() {
    static auto& queue = *new moodycamel::ConcurrentQueue<Kept>;
    return queue;
  }

  Kept kept_;
};

/// One attempt. No exception may pass through libcurl.
struct Transfer {
  const Sink& sink;
  std::size_t& delivered;  // Over all attempts.
  std::size_t received = 0;
  Response response = {};
  std::string complaint = {};  // The body of a refusal.
  bool is_ended = false;
  std::exception_ptr error = {};
  std::array<char, CURL_ERROR_SIZE> reason = {};

  template <class Action>
  bool guarded(const Action& action) {
    try {
      action();
    } catch (...) {
      error = std::current_exception();
    }
    return !error && !is_ended;
  }

  void take_header(std::string_view line) {
    const auto colon = line.find(':');
    if (line.starts_with("HTTP/")) {
      response = {whole_number(line.substr(line.find(' ') + 1, 3)).value_or(0)};
    } else if (colon != std::string_view::npos) {
      response.headers[lower_case(line.substr(0, colon))] = trimmed(line.substr(colon + 1));
    }
  }

  void take_body(std::string_view bytes) {
    constexpr std::size_t longest_complaint = 1 << 16;
    if (response.status / 100 != 2) {
      is_ended = complaint.append(bytes).size() > longest_complaint;
      return;
    }
    received += bytes.size();
    if (received <= delivered) return;
    const auto fresh = received - std::exchange(delivered, received);
    is_ended = !sink(response, bytes.substr(bytes.size() - fresh));
  }

  template <void (Transfer::*Take)(std::string_view)>
  static std::size_t relay(const char* data, std::size_t /*one*/, std::size_t count, void* self) {
    auto& transfer = *static_cast<Transfer*>(self);
    return transfer.guarded([&] { (transfer.*Take)({data, count}); }) ? count : 0;
  }

  static int on_progress(void* self, curl_off_t /*total*/, curl_off_t /*done*/,
                         curl_off_t /*to_send*/, curl_off_t /*sent*/) {
    return static_cast<Transfer*>(self)->guarded(Patience::check) ? 0 : 1;
  }

  CURLcode run(const Request& request) {
    const Connection connection;
    const auto set = [&](CURLoption option, auto value) {
      curl_easy_setopt(connection.get(), option, value);
    };
    std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(nullptr, curl_slist_free_all);
    for (const auto& line : request.headers)
      headers.reset(curl_slist_append(headers.release(), line.c_str()));
    set(CURLOPT_URL, request.url.c_str());
    set(CURLOPT_HTTPHEADER, headers.get());
    set(CURLOPT_USERAGENT, "stoker");
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_REDIR_PROTOCOLS_STR, request.url.starts_with("https:") ? "https" : "http,https");
    set(CURLOPT_FOLLOWLOCATION, request.signing.empty() ? 1L : 0L);
    set(CURLOPT_MAXREDIRS, 10L);
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_CONNECTTIMEOUT, 30L);
    set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    set(CURLOPT_LOW_SPEED_TIME, 30L);
    set(CURLOPT_BUFFERSIZE, 1L << 17);
    for (const auto& file :
         {environment("SSL_CERT_FILE"), environment("CURL_CA_BUNDLE"), request.certificates}) {
      if (!file.empty()) set(CURLOPT_CAINFO, file.c_str());
    }
    if (!request.signing.empty()) {
      set(CURLOPT_AWS_SIGV4, request.signing.c_str());
      set(CURLOPT_USERNAME, request.user.c_str());
      set(CURLOPT_PASSWORD, request.password.c_str());
      set(CURLOPT_PATH_AS_IS, 1L);
    }
    set(CURLOPT_ERRORBUFFER, reason.data());
    set(CURLOPT_HEADERFUNCTION, relay<&Transfer::take_header>);
    set(CURLOPT_WRITEFUNCTION, relay<&Transfer::take_body>);
    set(CURLOPT_XFERINFOFUNCTION, on_progress);
    set(CURLOPT_NOPROGRESS, 0L);
    for (const auto option : {CURLOPT_HEADERDATA, CURLOPT_WRITEDATA, CURLOPT_XFERINFODATA})
      set(option, this);
    const auto code = curl_easy_perform(connection.get());
    long redirections = 0;
    const char* last_url = nullptr;
    curl_easy_getinfo(connection.get(), CURLINFO_REDIRECT_COUNT, &redirections);
    curl_easy_getinfo(connection.get(), CURLINFO_EFFECTIVE_URL, &last_url);
    if (redirections > 0 && last_url != nullptr) response.redirected_to = last_url;
    curl_easy_reset(connection.get());
    if (error) std::rethrow_exception(error);
    return is_ended ? CURLE_OK : code;
  }
};

bool may_pass(CURLcode code, long status) {
  constexpr std::array troubles{
      CURLE_COULDNT_RESOLVE_HOST, CURLE_COULDNT_CONNECT,   CURLE_PARTIAL_FILE,
      CURLE_OPERATION_TIMEDOUT,   CURLE_SSL_CONNECT_ERROR, CURLE_GOT_NOTHING,
      CURLE_SEND_ERROR,           CURLE_RECV_ERROR,        CURLE_HTTP2,
      CURLE_HTTP2_STREAM};
  return code != CURLE_OK ? std::ranges::count(troubles, code) > 0
                          : status == 408 || status == 429 || status >= 500;
}

/// Only S3's code for it: the rest of its answer can repeat the request's keys.
std::string code_in(const std::string& complaint) {
  pugi::xml_document document;
  document.load_string(complaint.c_str());
  const std::string code = document.child("Error").child_value("Code");
  return code.empty() ? "" : " (" + code.substr(0, 64) + ")";
}

}  // namespace

std::string Response::header(const std::string& name) const {
  return headers.contains(name) ? headers.at(name) : "";
}

Response get(const Request& request, const Sink& sink) {
  using namespace std::chrono_literals;
  std::size_t delivered = 0;
  auto pause = 200ms;
  for (int attempt = 1;; ++attempt, pause *= 2) {
    Transfer transfer{sink, delivered};
    const auto code = transfer.run(request);
    const Response& response = transfer.response;
    if (code == CURLE_OK && response.status / 100 == 2) return response;
    if (attempt < request.attempts && may_pass(code, response.status)) {
      const std::chrono::seconds asked(
          std::min(whole_number(response.header("retry-after")).value_or(0), 60L));
      // Workers that failed together should not come back together.
      wait_patiently(std::max<std::chrono::milliseconds>(
          asked, pause * (75 + std::random_device()() % 50) / 100));
      continue;
    }
    const auto tries = attempt > 1 ? std::format(", in {} attempts", attempt) : "";
    if (code != CURLE_OK) {
      // libcurl's details of a bad address can quote a password.
      const bool has_details = transfer.reason[0] != '\0' && !request.url.contains('@');
      fail("cannot read {}{}: {}", request.name, tries,
           has_details ? transfer.reason.data() : curl_easy_strerror(code));
    }
    throw Refusal(std::format("cannot read {}{}: the server answers {}{}", request.name, tries,
                              response.status, code_in(transfer.complaint)),
                  response);
  }
}

}  // namespace stoker::http
