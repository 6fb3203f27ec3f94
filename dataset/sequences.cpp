#include <stoker/dataset/internal/scratch.h>
#include <stoker/dataset/internal/stored_sample.h>
#include <stoker/dataset/sequences.h>
#include <stoker/device/internal/fail.h>

#include <format>

namespace stoker {

std::int64_t Sequences::padded(std::int64_t length) const {
  if (pack_length > 0) return pack_length;
  const auto bucket = std::ranges::lower_bound(buckets, length);
  return bucket != buckets.end() ? *bucket : round_up(length, multiple);
}

void Sequences::check() const {
  const auto require = [](const char* name, std::int64_t value, std::int64_t least) {
    if (value < least || value > INT32_MAX) {
      fail("sequences: {} is {}, and must be from {} to {}", name, value, least, INT32_MAX);
    }
  };
  require("max_length", max_length, 0);
  require("multiple", multiple, 1);
  require("token_budget", token_budget, 0);
  require("pack_length", pack_length, 0);
  require("window", window, 1);
  for (const auto bucket : buckets) {
    require("a bucket", bucket, 1);
    if (token_budget > 0 && bucket > token_budget) {
      fail("sequences: the bucket {} is above the token budget of {}", bucket, token_budget);
    }
  }
  if (!std::ranges::is_sorted(buckets)) fail("sequences: the buckets must ascend");
  if (pack_length > 0 &&
      (sort_by_length || !buckets.empty() || token_budget > 0 || multiple > 1 || pad_left)) {
    fail(
        "sequences: packed rows all have one length, so pack_length goes with none of multiple, "
        "pad_left, sort_by_length, buckets and token_budget");
  }
}

std::string to_string(const Sequences& s) {
  return std::format(
      "fields=[{}] max_length={} multiple={} pad_left={} sort_by_length={} buckets=[{}] "
      "token_budget={} pack_length={} window={}",
      listed(s.fields, [](const auto& f) { return std::format("{}:{}", f.name, f.padding); }),
      s.max_length, s.multiple, s.pad_left, s.sort_by_length,
      listed(s.buckets, [](std::int64_t bucket) { return std::to_string(bucket); }), s.token_budget,
      s.pack_length, s.window);
}

namespace detail {

std::vector<SequenceField> sequence_fields(const std::vector<Field>& fields,
                                           const std::vector<SequenceField>& wanted) {
  std::vector<SequenceField> possible;
  for (const Field& field : fields) {
    if (field.shape.rank() > 0 && !field.varies() && field.name != "image") {
      possible.emplace_back(field.name);
    }
  }
  const auto names = [&] { return listed(possible, [](const auto& f) { return f.name; }); };
  if (possible.empty()) fail("the data has no field that could be a sequence");
  // Lists are sequences for sure, and text is one only if nothing else is.
  for (const auto content : {Content::List, Content::Numbers}) {
    auto likely = possible;
    std::erase_if(likely, [&](const auto& f) {
      return std::ranges::find(fields, f.name, &Field::name)->content != content;
    });
    if (wanted.empty() && (content == Content::List ? !likely.empty() : likely.size() == 1))
      return likely;
  }
  if (wanted.empty() && possible.size() > 1) {
    fail("name the fields that are sequences, among: {}", names());
  }
  for (const auto& field : wanted) {
    if (std::ranges::count(possible, field.name, &SequenceField::name) == 0) {
      fail("the data has no sequence '{}'; the fields that could be one are: {}", field.name,
           names());
    }
  }
  return wanted.empty() ? possible : wanted;
}

std::int64_t record_length(const Record& record, const std::vector<SequenceField>& wanted) {
  std::vector<Field> fields;
  for (const auto& [name, value] : record)
    fields.push_back({name, value.dtype(), value.shape(), record.content(name)});
  std::int64_t length = 0;
  for (const auto& field : sequence_fields(fields, wanted)) {
    length = std::max(length, record[field.name].size(0));
  }
  return length;
}

std::int64_t stored_length(const Dataset& dataset, std::int64_t index,
                           const std::vector<SequenceField>& wanted, const std::stop_token& stop) {
  const auto sequences = sequence_fields(dataset.fields(), wanted);
  const Scratch scratch;
  StoredSample stored(dataset.source());
  for (std::size_t i = 0; i < dataset.fields().size(); ++i) stored[i].is_wanted = false;
  for (const auto& field : sequences) stored[dataset.field_number(field.name)].is_wanted = true;
  try {
    if (!stored.read(index, stop)) return 0;
  } catch (...) {
    rethrow_for_sample(index, dataset.name(index));
  }
  std::int64_t length = 0;
  for (const auto& value : stored) {
    if (value.is_wanted) length = std::max(length, value.shape[0]);
  }
  return length;
}

void refuse_item_without_length() {
  fail("these items have no size to group them by; give the dataset a method length(index)");
}

}  // namespace detail
}  // namespace stoker
