#include <stoker/dataset/formats/stored_array.h>
#include <stoker/dataset/internal/archive_reader.h>
#include <stoker/dataset/internal/sampling.h>
#include <stoker/dataset/internal/text.h>
#include <stoker/dataset/tables/columns.h>
#include <stoker/device/internal/fail.h>

#include <nlohmann/json.hpp>

#include <format>

namespace stoker {
namespace {

using Literal = nlohmann::json;

/// The header is a Python literal, which differs from JSON in its quotes, tuples and words.
Literal parse_literal(std::string_view literal) {
  constexpr int deepest = 16;
  std::string json;
  char quote = 0;
  int depth = 0;
  for (std::size_t i = 0; i < literal.size() && depth <= deepest; ++i) {
    const char c = literal[i];
    if (quote != 0 && c == '\\' && ++i < literal.size()) {
      json += literal[i] == '\'' ? "'" : literal[i] == 'x' ? "\\u00" : std::string{c, literal[i]};
    } else if (quote != 0 ? c == quote : c == '\'' || c == '"') {
      quote = quote != 0 ? '\0' : c;
      json += '"';
    } else if (quote != 0) {
      json += c == '"' ? "\\\"" : std::string{c};
    } else if (c == ')' || c == ']' || c == '}') {
      if (json.ends_with(',')) json.pop_back();
      json += c == ')' ? ']' : c;
      --depth;
    } else if (c != ' ' && c != 'L') {  // As Python 2 wrote long integers.
      json += c == '(' ? '[' : c == 'T' ? 't' : c == 'F' ? 'f' : c;
      depth += c == '(' || c == '[' || c == '{' ? 1 : 0;
    }
  }
  return Literal::parse(json);
}

Shape shape_in(const Literal& sizes, int axes_before) {
  if (!sizes.is_array() || !std::ranges::all_of(sizes, &Literal::is_number_unsigned))
    fail("its shape is no list of sizes");
  if (static_cast<int>(sizes.size()) + axes_before >= max_rank)
    fail("it has {} axes, and the limit is {}", sizes.size(), max_rank - 1 - axes_before);
  return Shape(sizes.get<std::vector<std::int64_t>>());
}

/// A table's rows, each with its fields end to end.
std::vector<StoredArray> structured(const Literal& fields, const BlobPtr& blob, std::int64_t offset,
                                    const Shape& rows, const std::string& name) {
  if (rows.rank() != 1)
    return {{name, blob, 0, {.unheld = "a structured array that has not one axis"}}};
  const auto anywhere = memory_blob("", blob->identity());
  std::vector<StoredArray> arrays;
  std::int64_t width = 0;
  for (const Literal& field : fields) {
    if (!field.at(1).is_string() || field[1] == "|O")
      return {
          {name,
           blob,
           0,
           {.unheld = field[1] == "|O" ? "pickled Python objects" : "nested structured array"}}};
    const std::string own = field[0].is_array() ? field[0].at(1) : field[0];
    const Shape shape = field.size() > 2 ? shape_in(field[2], 1) : Shape();
    StoredArray array =
        StoredArray::dense(name.empty() ? own : std::format("{}.{}", name, own), anywhere, 0,
                           StoredType::named(field[1].get<std::string>()), shape.batched(0));
    array.blob = blob;
    array.offset = offset + std::exchange(width, width + array.reach(1));
    if (width > INT32_MAX) fail("its rows are longer than 2 GiB");
    if (!own.empty()) arrays.push_back(array);  // The others are padding.
  }
  StoredArray::dense(name, blob, offset, {.bytes = width}, rows);
  for (StoredArray& array : arrays)
    std::tie(array.shape[0], array.strides[0]) = std::pair(rows[0], width);
  return arrays;
}

std::vector<StoredArray> parse_npy(const BlobPtr& blob, std::int64_t start,
                                   const std::string& name) {
  constexpr std::int64_t longest_header = 8 << 20;
  const std::string prefix = blob->read(start, std::min<std::int64_t>(12, blob->size() - start));
  const int version = value_at<std::uint8_t>(prefix, 6);
  if (!prefix.starts_with("\x93NUMPY")) fail("{} is no .npy file", blob->name());
  if (version < 1 || version > 3)
    fail("{} is an .npy file of version {}, and 1 to 3 are known", blob->name(), version);
  const std::int64_t length =
      version == 1 ? value_at<std::uint16_t>(prefix, 8) : value_at<std::uint32_t>(prefix, 8);
  if (length > longest_header)
    fail("{} has a header of {} bytes, and the limit is 8 MiB", blob->name(), length);
  start += version == 1 ? 10 : 12;
  std::string literal = blob->read(start, length);
  if (version < 3 && !is_text(literal)) literal = recoded(literal, "ISO-8859-1", "UTF-8");
  try {
    const Literal header = parse_literal(literal);
    const Shape shape = shape_in(header.at("shape"), 0);
    if (header.at("descr").is_array())
      return structured(header["descr"], blob, start + length, shape, name);
    const auto type = StoredType::named(header["descr"].get<std::string>());
    return {
        StoredArray::dense(name, blob, start + length, type, shape, header.at("fortran_order"))};
  } catch (const Literal::exception&) {
    fail("{} is damaged: its header is not NumPy's", blob->name());
  } catch (const Error& error) {
    if (std::string_view(error.what()).starts_with(blob->name())) throw;
    fail("cannot read {}: {}", blob->name(), error.what());
  }
}

/// NumPy's own members go to ISA-L, which is over twice as fast as libarchive's zlib.
Producer member_content(const BlobPtr& zip, std::int64_t number,
                        const ArchiveReader::Member& member) {
  constexpr int deflated = 8;
  constexpr int has_late_checksum = 8;
  const auto reach = std::min<std::int64_t>(member.offset, std::ssize(member.name) + 128);
  std::string header = zip->read(member.offset - reach, reach);
  header.erase(0, header.rfind("PK\3\4"));
  const bool is_own = std::ssize(header) == 30 + value_at<std::uint16_t>(header, 26) +
                                                value_at<std::uint16_t>(header, 28);
  if (is_own && (value_at<std::uint16_t>(header, 6) & has_late_checksum) == 0 &&
      value_at<std::uint16_t>(header, 8) == deflated) {
    return [zip, member, checksum = value_at<std::uint32_t>(header, 14)](const auto& take) {
      if (inflate_member(zip, member.offset, take) != checksum)
        fail("{} is damaged: {} has a bad checksum", zip->name(), member.name);
    };
  }
  return [zip, number](const auto& take) {
    ArchiveReader again(zip, ArchiveReader::Kind::Zip);
    for (std::int64_t i = 0; i <= number; ++i) again.next();
    again.read_content(take);
  };
}

}  // namespace

std::vector<StoredArray> npy_arrays(const BlobPtr& blob, const std::string& name) {
  return parse_npy(blob, 0, name);
}

std::vector<StoredArray> npz_arrays(const BlobPtr& blob, Storage& storage,
                                    const std::function<bool(const std::string&)>& wants) {
  std::vector<std::pair<std::int64_t, ArchiveReader::Member>> members;
  ArchiveReader zip(blob, ArchiveReader::Kind::Zip);
  for (std::int64_t number = 0; auto member = zip.next(); ++number) {
    if (number >= std::int64_t{most_columns})
      fail("{} has more than {} members", blob->name(), most_columns);
    if (member->name.ends_with(".npy") && !member->name.starts_with("__MACOSX/"))
      members.emplace_back(number, std::move(*member));
  }
  const auto unpack = [&](const auto& numbered) -> std::vector<StoredArray> {
    const auto& [number, member] = numbered;
    const std::string name = member.name.substr(0, member.name.size() - 4);
    if (!wants(name)) return {{name}};
    if (member.is_stored) {
      auto arrays = parse_npy(blob, member.offset, name);
      for (const auto& array : arrays) {
        if (array.offset + array.reach(0) - member.offset > member.size)
          fail("{} is damaged: {} is shorter than its header says", blob->name(), member.name);
      }
      return arrays;
    }
    return parse_npy(storage.derived(*blob, std::to_string(number),
                                     member_content(blob, number, member), member.size),
                     0, name);
  };
  std::vector<StoredArray> arrays;
  for (const auto& found : in_parallel(members, unpack))
    arrays.insert(arrays.end(), found.begin(), found.end());
  return arrays;
}

}  // namespace stoker
