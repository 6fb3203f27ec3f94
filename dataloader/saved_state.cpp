#include <stoker/dataloader/internal/saved_state.h>
#include <stoker/dataset/internal/digest.h>
#include <stoker/device/internal/fail.h>

#include <nlohmann/json.hpp>

#include <format>

namespace stoker::detail {
namespace {

using Json = nlohmann::ordered_json;

constexpr int version = 1;
constexpr const char* loader_kind = "stoker loader state";
constexpr const char* feed_kind = "stoker multi-device state";

constexpr std::array<std::pair<const char*, std::int64_t Cursor::*>, 6> cursor_keys{{
    {"epoch", &Cursor::epoch},
    {"step", &Cursor::step},
    {"position", &Cursor::position},
    {"groups", &Cursor::groups},
    {"order_hash", &Cursor::order_hash},
    {"lengths_hash", &Cursor::lengths_hash},
}};

/// Names and fingerprints need not be UTF-8, and JSON must be.
std::string dump(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

template <class Read>
auto read_json(std::string_view text, const char* kind, const Read& read) {
  constexpr std::size_t longest = 16 << 20;
  constexpr int deepest = 8;
  if (text.size() > longest) fail("this is no {}: it has {} bytes", kind, text.size());
  try {
    const Json json = Json::parse(text, [&](int depth, auto&&...) {
      if (depth > deepest) fail("this is no {}: it is nested too deeply", kind);
      return true;
    });
    if (json.at("format") != kind) {
      fail("this is no {}: its format is {}", kind, dump(json["format"]));
    }
    if (json.at("version") != version) {
      fail("this {} has version {}, and this Stoker reads version {}; upgrade it", kind,
           dump(json["version"]), version);
    }
    return read(json);
  } catch (const Json::exception& error) {
    fail("this is no {}, or it is damaged: {}", kind, error.what());
  }
}

std::int64_t count_in(const Json& value, std::string_view name) {
  if (!value.is_number_unsigned() || value.get<std::uint64_t>() > most_samples) {
    fail("the state is damaged: its {} is {}", name, dump(value));
  }
  return value.get<std::int64_t>();
}

std::string order_of(const Rules& rules) {
  if (rules.sampler != nullptr) {
    return rules.sampler->description +
           (rules.sampler->is_own && rules.options.shuffle ? ", shuffled" : "");
  }
  if (!rules.options.shuffle) return "as stored";
  if (const auto& blocks = rules.blocks) {
    return std::format("shuffled in {} blocks ({}), {} at a time", blocks->sizes.size(),
                       Digest().add_bytes(std::as_bytes(std::span(blocks->sizes))).text(),
                       blocks->window);
  }
  return rules.is_stream() ? std::format("shuffled among {}", rules.options.shuffle_buffer)
                           : "shuffled";
}

}  // namespace

StateFormat::StateFormat(const Rules& rules) {
  const LoaderOptions& options = rules.options;
  // The shape of a user's first record may be a matter of chance.
  const auto field_text = [](const Field& field) {
    return field.varies() ? to_string(field) : field.name + ' ' + to_string(field.dtype);
  };
  data_ = {{"samples", rules.is_stream() ? "a stream" : std::to_string(rules.samples)},
           {"first_index", std::to_string(rules.first_index)},
           {"fields", listed(rules.pipeline->stored_fields(), field_text)},
           {"fingerprint", rules.pipeline->fingerprint()}};
  const bool counts_rows = rules.grouping() != nullptr && rules.grouping()->token_budget == 0;
  settings_ = {{"seed", std::to_string(options.seed)},
               {"order", order_of(rules)},
               {"mode", rules.trains ? "train" : "eval"},
               {"drop_last", options.drop_last ? "true" : "false"},
               {"transform", to_string(options.transform)},
               {"views", std::to_string(options.views)},
               {"sequences", options.sequences ? to_string(*options.sequences) : ""},
               {"batch_size", counts_rows ? std::to_string(rules.batch_size) : "any"}};
}

std::string StateFormat::write(const Cursor& cursor) const {
  Json json{{"format", loader_kind}, {"version", version}};
  for (const auto& [key, member] : cursor_keys) json[key] = cursor.*member;
  json["unmeasured"] = cursor.unmeasured;
  for (const auto& [key, value] : data_) json["data"][key] = value;
  for (const auto& [key, value] : settings_) json["settings"][key] = value;
  return dump(json);
}

Cursor StateFormat::read(std::string_view text) const {
  return read_json(text, loader_kind, [&](const Json& json) {
    for (const auto& [part, facts] : {std::pair{"data", &data_}, {"settings", &settings_}}) {
      for (const auto& [key, value] : *facts) {
        const std::string saved = dump(json.at(part).at(key));
        if (saved != dump(value)) {
          fail("this state is for other {}: it has {} {}, and this loader has {}", part, key, saved,
               dump(value));
        }
      }
    }
    Cursor cursor;
    for (const auto& [key, member] : cursor_keys) cursor.*member = count_in(json.at(key), key);
    for (const Json& place : json.at("unmeasured")) {
      cursor.unmeasured.push_back(count_in(place, "unmeasured sample"));
    }
    if (cursor.step == 0 && cursor != Cursor{cursor.epoch}) {
      fail("the state is damaged: it has a position and no step");
    }
    return cursor;
  });
}

std::string FeedState::write() const {
  return dump({{"format", feed_kind},
               {"version", version},
               {"taken", taken},
               {"dealing", dealing},
               {"loader", Json::parse(loader)}});
}

FeedState FeedState::read(std::string_view text) {
  return read_json(text, feed_kind, [](const Json& json) {
    FeedState state{dump(json.at("loader")), {}, json.at("dealing")};
    for (const Json& count : json.at("taken")) {
      state.taken.push_back(count_in(count, "count of batches"));
    }
    if (std::ranges::count(state.taken, 0) == 0) {
      fail("the state is damaged: every device is ahead of it");
    }
    return state;
  });
}

}  // namespace stoker::detail
