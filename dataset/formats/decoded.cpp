#include <stoker/dataset/formats/decoded.h>
#include <stoker/dataset/internal/text.h>
#include <stoker/dataset/tables/columns.h>
#include <stoker/dataset/tables/values.h>
#include <stoker/device/internal/fail.h>
#include <stoker/tensor/creation.h>

#include <cstring>
#include <numeric>
#include <print>
#include <unordered_map>

namespace stoker {
namespace {

/// What the values of one name have in common.
struct Sighting {
  Field field;
  std::string unheld;
  bool is_on_request;
  std::int64_t count = 0;

  explicit Sighting(const NamedValue& first)
      : field{std::string(first.name), first.dtype, first.shape, first.content},
        unheld(first.unheld),
        is_on_request(first.is_on_request) {
    if (is_string(first.content)) field = Field::string(field.name);
  }

  void add(const NamedValue& value) {
    ++count;
    if (!value.unheld.empty()) unheld = value.unheld;
    if (is_string(value.content) != is_string(field.content) && unheld.empty())
      unheld = "both numbers and text";
    if (is_string(field.content)) {
      if (value.content == Content::Bytes && field.content == Content::Text &&
          !is_text(value.bytes))
        field.content = Content::Bytes;
      return;
    }
    if (value.dtype != field.dtype) field.dtype = DType::Float64;
    if (value.shape == field.shape) return;
    // One number counts as a list of one.
    const auto items_of = [](const Shape& shape) {
      return shape.part(std::min(1, shape.rank()), shape.rank());
    };
    if (items_of(value.shape) != items_of(field.shape) && unheld.empty())
      unheld = "arrays of several shapes";
    field.shape = items_of(field.shape).batched(0);
    field.content = Content::List;
  }

  void allow_gaps() {
    if (field.content != Content::Numbers) return;
    if (field.shape.rank() > 0) field.content = Content::List;
    if (field.shape.rank() == 0 && !is_floating(field.dtype)) field.dtype = DType::Float64;
  }
};

/// Also gives all names that it saw.
std::pair<std::vector<Field>, std::vector<std::string>> survey(
    const RecordDecoder& decoder, const std::vector<std::int64_t>& examined,
    const Opening& opening) {
  std::vector<Sighting> sightings;
  std::map<std::string, std::size_t, std::less<>> places;
  std::int64_t room = 64 << 20;
  std::int64_t sound = 0;
  std::exception_ptr first_error;
  Peek peek;
  for (auto index = examined.begin(); index != examined.end() && room > 0; ++index) {
    try {
      decoder.decode(
          *index, peek, [](auto) { return true; },
          [&](const NamedValue& value) {
            room -= std::ssize(value.bytes) + 16;
            auto place = places.find(value.name);
            if (place == places.end() && sightings.size() > most_columns) return;
            if (place == places.end())
              place = places.emplace(sightings.emplace_back(value).field.name, places.size()).first;
            sightings[place->second].add(value);
          });
      ++sound;
    } catch (const Interruption&) {
      throw;
    } catch (const Error& error) {
      // It is the loader's to raise or skip.
      if (!first_error)
        first_error =
            std::make_exception_ptr(SampleError(*index, error.what(), decoder.name(*index)));
      room -= 1 << 20;
    }
  }
  peek.confirm();
  if (sound == 0 && first_error) std::rethrow_exception(first_error);
  // Records need not keep to one order.
  std::ranges::sort(sightings, {},
                    [](const Sighting& seen) -> std::string_view { return seen.field.name; });
  std::vector<OfferedColumn> offered;
  for (Sighting& seen : sightings) {
    if (seen.count < sound) seen.allow_gaps();
    if (seen.field.content == Content::List) seen.field.shape[0] = 0;
    offered.push_back({seen.field.name, seen.unheld, seen.is_on_request});
  }
  std::vector<Field> fields;
  for (const auto number : choose_columns(offered, opening))
    fields.push_back(sightings[number].field);
  std::vector<std::string> seen(offered.size());
  std::ranges::transform(offered, seen.begin(), &OfferedColumn::name);
  return {fields, seen};
}

class DecodedSource final : public BlobSource {
 public:
  DecodedSource(Schema schema, std::vector<BlobPtr> blobs,
                std::unique_ptr<const RecordDecoder> decoder, std::vector<std::string> seen)
      : BlobSource(std::move(schema), std::move(blobs)),
        decoder_(std::move(decoder)),
        seen_(std::move(seen)) {
    for (const Field& field : this->schema().fields) numbers_.emplace(field.name, numbers_.size());
  }

  void read(std::span<const std::int64_t> indices, RowSink& sink,
            const std::stop_token& stop) const override {
    const auto& fields = schema().fields;
    std::vector<char> is_due(fields.size());
    std::size_t at = 0;
    const RecordDecoder::Wanted wanted = [&](std::string_view start) {
      return std::ranges::any_of(fields, [&](const Field& field) {
        return is_due[&field - fields.data()] != 0 && field.name.starts_with(start);
      });
    };
    const RecordDecoder::Take take = [&](const NamedValue& value) {
      const auto found = numbers_.find(value.name);
      if (found == numbers_.end()) return mention_if_new(value, indices[at]);
      if (!sink.wants(found->second)) return;
      put(value, found->second, at, sink);
      is_due[found->second] = 0;
    };
    read_rows(indices, stop, [&](std::size_t row, Peek& peek) {
      for (std::size_t field = 0; field < fields.size(); ++field)
        is_due[field] = sink.wants(field) ? 1 : 0;
      decoder_->decode(indices[at = row], peek, wanted, take);
      for (std::size_t field = 0; field < fields.size(); ++field) {
        if (is_due[field] != 0) put_missing(field, row, sink);
      }
    });
  }

  std::string name(std::int64_t index) const override { return decoder_->name(index); }

 private:
  void mention_if_new(const NamedValue& value, std::int64_t index) const {
    if (value.is_on_request ||
        std::ranges::binary_search(seen_, value.name, std::less<std::string_view>()) ||
        has_mentioned_.exchange(true))
      return;
    std::print(stderr,
               "stoker: sample {} has a value that the first samples lack, which is no field and "
               "is not read\n",
               index);
  }

  void put(const NamedValue& value, std::size_t field, std::size_t row, RowSink& sink) const {
    const Field& kind = schema().fields[field];
    if (!value.unheld.empty())
      fail("its '{}' has the unsupported type: {}", kind.name, value.unheld);
    if (is_string(kind.content) && is_string(value.content))
      return sink.put_string(field, row, kind, value.bytes);
    const auto* elements = bytes_of(value.bytes).data();
    const Shape shape = kind.shape.rank() == 1 && value.shape.rank() == 0 ? Shape{1} : value.shape;
    if (is_string(kind.content) || is_string(value.content) || shape.rank() != kind.shape.rank() ||
        (value.dtype != kind.dtype && kind.dtype != DType::Float64)) {
      fail("it has {}, and the first samples have {}",
           Field{kind.name, value.dtype, value.shape, value.content}, kind);
    }
    const bool is_aligned = reinterpret_cast<std::uintptr_t>(elements) % size_of(value.dtype) == 0;
    if (value.dtype == kind.dtype && kind.content != Content::List && shape == kind.shape &&
        is_aligned)
      return sink.put(field, row, elements);
    const Tensor copy = empty(shape, kind.dtype);
    if (value.dtype == kind.dtype) std::ranges::copy(bytes_of(value.bytes), copy.bytes().begin());
    for (std::int64_t i = 0; value.dtype != kind.dtype && i < copy.count(); ++i) {
      copy.data<double>()[i] = widened(elements + i * size_of(value.dtype), value.dtype);
    }
    sink.put_tensor(field, row, kind, copy);
  }

  void put_missing(std::size_t field, std::size_t row, RowSink& sink) const {
    const Field& kind = schema().fields[field];
    if (is_string(kind.content)) return sink.put_string(field, row, kind, "");
    if (kind.content == Content::List)
      return sink.put_tensor(field, row, kind, empty(kind.shape, kind.dtype));
    if (kind.shape.rank() > 0 || !is_floating(kind.dtype))
      fail("it has no '{}', which the first samples all have", kind.name);
    alignas(double) std::array<std::byte, sizeof(double)> none{};
    copy_missing(none.data(), kind.dtype, kind.content);
    sink.put(field, row, none.data());
  }

  std::unique_ptr<const RecordDecoder> decoder_;
  std::vector<std::string> seen_;  // Sorted.
  std::unordered_map<std::string_view, std::size_t> numbers_;
  mutable std::atomic<bool> has_mentioned_ = false;
};

}  // namespace

Dataset decoded_dataset(std::unique_ptr<const RecordDecoder> decoder,
                        const std::vector<StoredRun>& runs, std::vector<BlobPtr> blobs,
                        const std::vector<std::int64_t>& examined, const Opening& opening) {
  Schema schema{.blocks = plan_blocks(runs)};
  for (const auto& run : runs) schema.size += run.samples;
  if (schema.size == 0) fail("{} has no records", opening.name());
  std::vector<std::string> seen;
  std::tie(schema.fields, seen) = survey(*decoder, examined, opening);
  return Dataset(std::make_shared<DecodedSource>(std::move(schema), std::move(blobs),
                                                 std::move(decoder), std::move(seen)));
}

std::vector<std::int64_t> first_samples(std::int64_t size, std::int64_t most) {
  std::vector<std::int64_t> indices(std::min(size, most));
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

}  // namespace stoker
