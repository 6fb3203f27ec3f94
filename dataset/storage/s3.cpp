#include <stoker/dataset/internal/files.h>
#include <stoker/dataset/internal/text.h>
#include <stoker/dataset/storage/location.h>
#include <stoker/dataset/storage/s3.h>
#include <stoker/device/internal/environment.h>
#include <stoker/device/internal/fail.h>

#include <pugixml.hpp>

#include <algorithm>
#include <format>
#include <mutex>

namespace stoker {
namespace {

using Settings = std::map<std::string, std::string>;

Settings read_section(const char* variable, const char* usual_name, const std::string& section) {
  std::filesystem::path path = environment(variable);
  if (path.empty()) path = environment("HOME") + "/.aws/" + usual_name;
  std::error_code unreadable;
  return exists(path, unreadable) ? ini_section(without_byte_order_mark(read_file(path)), section)
                                  : Settings();
}

/// The credentials file wins over the configuration, as in AWS's own tools.
Settings profile_settings() {
  const std::string named = environment("AWS_PROFILE");
  const std::string profile = named.empty() ? "default" : named;
  Settings settings = read_section("AWS_SHARED_CREDENTIALS_FILE", "credentials", profile);
  settings.merge(read_section("AWS_CONFIG_FILE", "config", "profile " + profile));
  if (profile == "default") settings.merge(read_section("AWS_CONFIG_FILE", "config", profile));
  if (settings.empty() && profile != "default")
    fail("AWS_PROFILE is '{}', and the AWS files have no such profile", profile);
  if (settings.contains("services")) {
    settings.merge(read_section("AWS_CONFIG_FILE", "config", "services " + settings["services"]));
  }
  return settings;
}

std::string first_set(std::initializer_list<std::string> values) {
  const auto* found = std::ranges::find_if_not(values, &std::string::empty);
  return found != values.end() ? *found : "";
}

}  // namespace

Settings ini_section(std::string_view text, std::string_view section) {
  Settings values;
  bool is_inside = false;
  std::string group;
  for (std::size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find('\n', start), text.size());
    const auto line = trimmed(text.substr(start, end - start));
    const auto equals = line.find('=');
    if (line.starts_with('[')) {
      is_inside = trimmed(line.substr(1, line.find(']') - 1)) == section;
      group.clear();
    } else if (is_inside && equals != std::string_view::npos && line[0] != '#' && line[0] != ';') {
      const std::string key = lower_case(trimmed(line.substr(0, equals)));
      const auto value = trimmed(line.substr(equals + 1));
      if (line.data() == &text[start]) group = value.empty() ? key.substr(0, 64) + '.' : "";
      if (!value.empty()) values[group + key] = value;
    }
  }
  return values;
}

Bucket::Access Bucket::find_access() {
  Settings profile = profile_settings();
  const auto region = first_set({environment("AWS_REGION"), environment("AWS_DEFAULT_REGION"),
                                 profile["region"], "us-east-1"});
  const Access given{region, environment("AWS_ACCESS_KEY_ID"), environment("AWS_SECRET_ACCESS_KEY"),
                     environment("AWS_SESSION_TOKEN")};
  Access access = given.key_id.empty()
                      ? Access{region, profile["aws_access_key_id"],
                               profile["aws_secret_access_key"], profile["aws_session_token"]}
                      : given;
  if (!access.key_id.empty() && access.secret.empty())
    fail("the AWS access key comes without its secret key");
  return access;
}

Bucket::Bucket(std::string_view location) : access_(find_access()) {
  location.remove_prefix(std::string_view("s3://").size());
  name_ = location.substr(0, location.find('/'));
  if (name_.empty() || percent_encoded(name_, false) != name_) {
    fail(
        "an S3 address is s3://BUCKET/KEY, with the keys in AWS_ACCESS_KEY_ID and "
        "AWS_SECRET_ACCESS_KEY or in ~/.aws");
  }
  Settings profile = profile_settings();
  endpoint_ = first_set({environment("AWS_ENDPOINT_URL_S3"), environment("AWS_ENDPOINT_URL"),
                         profile["s3.endpoint_url"], profile["endpoint_url"]});
  if (endpoint_.ends_with('/')) endpoint_.pop_back();
  if (!endpoint_.empty() && !endpoint_.contains("://")) endpoint_.insert(0, "https://");
  certificates_ = first_set({environment("AWS_CA_BUNDLE"), profile["ca_bundle"]});
}

std::string Bucket::key_of(std::string_view location) {
  const auto slash = location.find('/', std::string_view("s3://").size());
  return std::string(slash == std::string_view::npos ? "" : location.substr(slash + 1));
}

http::Response Bucket::get(http::Request request, const std::string& key, const std::string& query,
                           const http::Sink& sink) const {
  const auto headers = request.headers;
  Access access = [&] {
    const std::scoped_lock lock(mutex_);
    return access_;
  }();
  for (bool is_last = false;; is_last = true) {
    // A name with a dot would not fit the certificate as part of a host's.
    const auto root = !endpoint_.empty() ? endpoint_ + '/' + name_
                      : !name_.contains('.')
                          ? std::format("https://{}.s3.{}.amazonaws.com", name_, access.region)
                          : std::format("https://s3.{}.amazonaws.com/{}", access.region, name_);
    request.url = std::format("{}/{}{}", root, percent_encoded(key, true), query);
    request.certificates = certificates_;
    request.headers = headers;
    if (!access.key_id.empty()) {
      request.signing = "aws:amz:" + access.region + ":s3";
      request.user = access.key_id;
      request.password = access.secret;
      // That of an empty body.
      request.headers.emplace_back(
          "x-amz-content-sha256: e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855");
      if (!access.token.empty()) request.headers.push_back("x-amz-security-token: " + access.token);
    }
    try {
      return http::get(request, sink);
    } catch (const http::Refusal& refusal) {
      // The bucket may be in another region, and the files may have fresh keys by now.
      const auto status = refusal.response->status;
      if (status != 301 && status != 400 && status != 403) throw;
      Access fresh = find_access();
      fresh.region = first_set(
          {percent_encoded(refusal.response->header("x-amz-bucket-region"), false), access.region});
      if (is_last || fresh == access) {
        const auto* advice =
            access.key_id.empty() ? "; no AWS keys were found in the environment or in ~/.aws" : "";
        throw http::Refusal(refusal.what() + std::string(advice), *refusal.response);
      }
      const std::scoped_lock lock(mutex_);
      access = access_ = fresh;
    }
  }
}

void Bucket::list(const std::string& prefix,
                  const std::function<bool(const Object&)>& visit) const {
  constexpr std::size_t longest_page = 64 << 20;
  const std::string name = std::format("s3://{}/{}", name_, prefix);
  std::string token;
  do {
    std::string page;
    get({.name = name}, "",
        std::format(
            "?{}list-type=2&prefix={}",
            token.empty() ? "" : "continuation-token=" + percent_encoded(token, false) + '&',
            percent_encoded(prefix, false)),
        [&](const auto& /*response*/, std::string_view bytes) {
          return page.append(bytes).size() < longest_page;
        });
    pugi::xml_document document;
    const bool is_whole = document.load_buffer(page.data(), page.size());
    const auto result = document.child("ListBucketResult");
    const std::string next = result.child("IsTruncated").text().as_bool()
                                 ? result.child_value("NextContinuationToken")
                                 : "";
    if (!is_whole || !result ||
        (result.child("IsTruncated").text().as_bool() && (next.empty() || next == token))) {
      fail("cannot list {}: the server's answer is no S3 listing", name);
    }
    for (const auto& item : result.children("Contents")) {
      const Object object{item.child_value("Key"), item.child("Size").text().as_llong(),
                          item.child_value("ETag")};
      if (object.key.starts_with(prefix) && !visit(object)) return;
    }
    token = next;
  } while (!token.empty());
}

}  // namespace stoker
