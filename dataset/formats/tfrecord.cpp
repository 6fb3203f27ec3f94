#include <stoker/dataset/formats/tfrecord.h>
#include <stoker/dataset/internal/sampling.h>
#include <stoker/device/internal/fail.h>

#include <isa-l/crc.h>
#include <protozero/pbf_reader.hpp>

#include <bit>
#include <cstring>
#include <format>

namespace stoker {
namespace {

using protozero::pbf_reader;
using Wire = protozero::pbf_wire_type;

/// A record is its length, that length's checksum, the data, and the data's checksum.
constexpr std::int64_t record_header = 12;
constexpr std::int64_t record_framing = record_header + 4;

std::uint32_t masked_checksum(std::string_view bytes) {
  const std::uint32_t crc =
      ~crc32_iscsi(reinterpret_cast<unsigned char*>(const_cast<char*>(bytes.data())),
                   static_cast<int>(bytes.size()), ~0U);
  return std::rotr(crc, 15) + 0xa282ead8;
}

/// It is 0 if the header is cut short.
std::int64_t data_length(std::string_view header, const std::string& file, std::int64_t offset) {
  if (header.size() < record_header) return 0;
  if (!looks_like_tfrecord(header)) {
    fail("{} is {}: the record at byte {} has a bad checksum", file,
         offset == 0 ? "no TFRecord file" : "damaged", offset);
  }
  const auto length = value_at<std::uint64_t>(header);
  if (length > INT32_MAX)
    fail("{} has a record of {} bytes at byte {}, and the limit is 2 GiB", file, length, offset);
  return static_cast<std::int64_t>(length);
}

/// The offset of each record, and of the end, as int64s.
std::string index_records(const BlobPtr& blob) {
  Scanner scanner(blob);
  std::string index;
  for (std::int64_t offset = 0;;) {
    index += text_of(std::as_bytes(std::span(&offset, 1)));
    if (offset == blob->size()) return index;
    offset +=
        record_framing + data_length(scanner.from(offset, record_header), blob->name(), offset);
    if (offset > blob->size())
      fail("{} is cut short in the record at byte {}", blob->name(),
           value_at<std::int64_t>(index, index.size() - 8));
  }
}

/// The values of one or more tf.train.Features.
struct Feature {
  enum Kind : std::uint8_t { None, Strings, Floats, Integers };

  int kind = None;
  std::vector<std::string_view> strings;
  std::vector<float> floats;
  std::vector<std::int64_t> integers;

  void clear() {
    kind = None;
    strings.clear();
    floats.clear();
    integers.clear();
  }
  std::int64_t count() const {
    return std::ssize(strings) + std::ssize(floats) + std::ssize(integers);
  }

  void add(pbf_reader feature) {
    while (feature.next()) {
      if (feature.wire_type() != Wire::length_delimited || feature.tag() > Integers) {
        feature.skip();
        continue;
      }
      if (count() > 0 && kind != static_cast<int>(feature.tag()))
        fail("a feature has values of two types");
      kind = static_cast<int>(feature.tag());
      for (pbf_reader list = feature.get_message(); list.next(1);) add_values(list);
    }
  }

  /// Numbers may be packed, or come one by one.
  void add_values(pbf_reader& list) {
    const Wire wire = list.wire_type();
    if (wire == Wire::length_delimited && kind == Integers) {
      for (const auto value : list.get_packed_int64()) integers.push_back(value);
    } else if (wire == Wire::length_delimited) {
      const auto view = list.get_view();
      if (kind == Strings) return strings.push_back({view.data(), view.size()});
      if (view.size() % sizeof(float) != 0) fail("a list of floats has {} bytes", view.size());
      floats.resize(floats.size() + view.size() / sizeof(float));
      std::copy_n(view.data(), view.size(),
                  reinterpret_cast<char*>(floats.data() + floats.size()) - view.size());
    } else if (wire == Wire::varint && kind == Integers) {
      integers.push_back(list.get_int64());
    } else if (wire == Wire::fixed32 && kind == Floats) {
      floats.push_back(list.get_float());
    } else {
      fail("a feature's values are not of its type");
    }
  }

  void show(std::string_view name, const Shape& shape, const RecordDecoder::Take& take) const {
    if (count() == 0) return;
    if (kind == Strings)
      return take(shape.rank() == 0 ? NamedValue::string(name, strings[0], Content::Bytes)
                                    : NamedValue{.name = name, .unheld = "list of bytes"});
    take(kind == Floats ? NamedValue::numbers<float>(name, floats, shape)
                        : NamedValue::numbers<std::int64_t>(name, integers, shape));
  }
};

/// A tf.train.Example, or a SequenceExample, whose context is laid out alike.
void decode_example(std::string_view record, const RecordDecoder::Take& take) {
  thread_local Feature feature;
  for (pbf_reader example(record.data(), record.size()); example.next();) {
    if (example.tag() > 2 || example.wire_type() != Wire::length_delimited)
      throw protozero::invalid_tag_exception();
    const bool has_steps = example.tag() == 2;
    for (pbf_reader entries = example.get_message(); entries.next(1, Wire::length_delimited);) {
      std::array<protozero::data_view, 2> parts{};  // The name, and the values.
      for (pbf_reader entry = entries.get_message(); entry.next();) {
        if (entry.tag() > 2 || entry.wire_type() != Wire::length_delimited)
          throw protozero::invalid_tag_exception();
        auto& part = parts.at(entry.tag() - 1);
        part = entry.get_view();
      }
      const std::string_view name(parts[0].data(), parts[0].size());
      feature.clear();
      if (!has_steps) {
        feature.add(pbf_reader(parts[1]));
        feature.show(name, feature.count() == 1 ? Shape{} : Shape{feature.count()}, take);
        continue;
      }
      Shape shape{0, 0};
      bool is_regular = true;
      for (pbf_reader steps(parts[1]); steps.next(1, Wire::length_delimited);) {
        feature.add(steps.get_message());
        if (++shape[0] == 1) shape[1] = feature.count();
        is_regular &= feature.count() == shape[0] * shape[1];
      }
      is_regular ? feature.show(name, shape, take)
                 : take({.name = name, .unheld = "steps of several lengths"});
    }
  }
}

class Examples final : public RecordDecoder {
 public:
  Examples(std::vector<BlobPtr> blobs, std::vector<std::string> indices,
           const std::vector<std::int64_t>& sizes)
      : blobs_(std::move(blobs)), indices_(std::move(indices)), places_(sizes) {}

  void decode(std::int64_t index, Peek& peek, const Wanted& /*wanted*/,
              const Take& take) const override {
    const auto [file, number] = places_.find(index);
    const auto start = offset_of(file, number);
    const auto record = peek.at(*blobs_[file], start + record_header,
                                offset_of(file, number + 1) - start - record_header);
    decode_record(record, take);
  }

  std::string name(std::int64_t index) const override {
    const auto [file, number] = places_.find(index);
    return std::format("{}, the record at byte {}", blobs_[file]->name(), offset_of(file, number));
  }

 private:
  std::int64_t offset_of(std::size_t file, std::int64_t number) const {
    return value_at<std::int64_t>(indices_[file], number * sizeof(std::int64_t));
  }

  std::vector<BlobPtr> blobs_;
  std::vector<std::string> indices_;
  detail::Chain places_;
};

}  // namespace

std::string framed_record(std::string_view data) {
  const auto bytes = [](auto value) {
    return std::string(reinterpret_cast<const char*>(&value), sizeof(value));
  };
  const std::string length = bytes(std::uint64_t{data.size()});
  return length + bytes(masked_checksum(length)) + std::string(data) + bytes(masked_checksum(data));
}

bool looks_like_tfrecord(std::string_view head) {
  return head.size() >= record_header &&
         masked_checksum(head.substr(0, 8)) == value_at<std::uint32_t>(head, 8);
}

void decode_record(std::string_view record, const RecordDecoder::Take& take) {
  const auto data = record.substr(0, record.size() - sizeof(std::uint32_t));
  if (masked_checksum(data) != value_at<std::uint32_t>(record, data.size()))
    fail("its checksum is bad");
  try {
    decode_example(data, take);
  } catch (const protozero::exception&) {
    fail("it is no tf.train.Example or SequenceExample, and other records are unsupported");
  }
}

std::optional<std::string> next_record(InputFile& file, std::int64_t& offset) {
  const auto read = [&](std::int64_t bytes) {
    std::string part(bytes, '\0');
    part.resize(file.read(std::as_writable_bytes(std::span(part))));
    return part;
  };
  const std::string header = read(record_header);
  if (header.empty()) return std::nullopt;
  const auto rest =
      data_length(header, file.blob().name(), offset) + record_framing - record_header;
  std::string record = read(rest);
  if (std::ssize(record) < rest)
    fail("{} is cut short in the record at byte {}", file.blob().name(), offset);
  offset += record_header + rest;
  return record;
}

Dataset open_tfrecord(const Opening& opening) {
  const auto blobs = opening.files.open_all();
  std::vector<std::string> indices(blobs.size());
  opening.files.for_each([&](std::int64_t i) {
    indices[i] = opening.files.storage->remembered(*blobs[i], "tfrecord index 1",
                                                   [&] { return index_records(blobs[i]); });
  });
  std::vector<std::int64_t> sizes;
  std::vector<StoredRun> runs;
  runs.reserve(blobs.size());
  for (std::size_t i = 0; i < blobs.size(); ++i) {
    runs.push_back(
        StoredRun::of(*blobs[i], sizes.emplace_back(indices[i].size() / sizeof(std::int64_t) - 1)));
  }
  // The first records of files from all over the set, in turn.
  constexpr std::size_t most_examined = 100'000;
  const detail::Chain places(sizes);
  const auto files = spread_indices(std::ssize(sizes), 16);
  std::vector<std::int64_t> examined;
  for (std::int64_t record = 0; examined.size() < most_examined && record < std::ranges::max(sizes);
       ++record) {
    for (const auto file : files) {
      if (record < sizes[file]) examined.push_back(places.start(file) + record);
    }
  }
  return decoded_dataset(std::make_unique<Examples>(blobs, std::move(indices), sizes), runs, blobs,
                         examined, opening);
}

}  // namespace stoker
