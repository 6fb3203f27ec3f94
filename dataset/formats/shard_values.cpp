#include <stoker/dataset/formats/documents.h>
#include <stoker/dataset/formats/shard_values.h>
#include <stoker/dataset/formats/stored_array.h>
#include <stoker/dataset/internal/text.h>
#include <stoker/dataset/storage/input_file.h>
#include <stoker/dataset/tables/spelling.h>
#include <stoker/device/internal/fail.h>

namespace stoker {
namespace {

struct MemberContent {
  const std::string& field;
  std::string_view bytes;
  const RecordDecoder::Wanted& wanted;
  const RecordDecoder::Take& take;

  BlobPtr blob() const { return memory_blob(std::string(bytes), {"its '" + field + "'"}); }

  void as_bytes() const { take(NamedValue::string(field, bytes, Content::Bytes)); }
  void as_text() const {
    take(NamedValue::string(field, bytes.substr(bytes.starts_with("\xef\xbb\xbf") ? 3 : 0),
                            Content::Text));
  }
  void as_pickle() const { take({.name = field, .unheld = "pickled Python objects"}); }
  void as_message_pack() const { decode_message_pack(bytes, field, take); }

  void as_integer() const {
    const auto number = read_number(trimmed(bytes)).value_or(SpelledNumber()).whole;
    if (!number) fail("its '{}' is no whole number", field);
    take(NamedValue::numbers(field, std::span(&*number, 1), {}));
  }

  /// As text, since documents differ freely. Their values are fields for those who name them.
  void as_json() const {
    as_text();
    if (!wanted(field + '.')) return;
    decode_json(bytes, field, [&](NamedValue value) {
      value.is_on_request = true;
      if (value.name != field) take(value);
    });
  }

  void as_npy() const { show(npy_arrays(blob(), "")); }
  void as_tenbin() const { show(tenbin_arrays(blob())); }
  void as_npz() const {
    Storage memory_only({.bytes = 0});
    show(npz_arrays(blob(), memory_only, [](const auto&) { return true; }));
  }

  void show(const std::vector<StoredArray>& arrays) const {
    std::string values;
    for (const StoredArray& array : arrays) {
      const std::string name = array.name.empty() ? field : field + '.' + array.name;
      const bool is_text = is_string(array.type.content);
      if (!array.type.unheld.empty() || (is_text && array.shape.rank() > 0)) {
        take({.name = name,
              .unheld = is_text ? "array of strings" : std::string_view(array.type.unheld)});
        continue;
      }
      array.unpack(array.blob->memory() + array.offset, 0, values);
      take({name, values, array.type.dtype, array.shape,
            is_text ? array.type.content : Content::Numbers});
    }
  }
};

using ReadMember = void (MemberContent::*)() const;

ReadMember reader_for(std::string_view extension) {
  using M = MemberContent;
  static const auto& readers =
      *new std::map<std::string_view, ReadMember>{{"txt", &M::as_text},
                                                  {"text", &M::as_text},
                                                  {"transcript", &M::as_text},
                                                  {"cls", &M::as_integer},
                                                  {"cls2", &M::as_integer},
                                                  {"index", &M::as_integer},
                                                  {"inx", &M::as_integer},
                                                  {"id", &M::as_integer},
                                                  {"json", &M::as_json},
                                                  {"jsn", &M::as_json},
                                                  {"mp", &M::as_message_pack},
                                                  {"msg", &M::as_message_pack},
                                                  {"msgpack", &M::as_message_pack},
                                                  {"npy", &M::as_npy},
                                                  {"npz", &M::as_npz},
                                                  {"ten", &M::as_tenbin},
                                                  {"tb", &M::as_tenbin},
                                                  {"bin", &M::as_bytes},
                                                  {"pkl", &M::as_pickle},
                                                  {"pickle", &M::as_pickle},
                                                  {"pyd", &M::as_pickle},
                                                  {"pth", &M::as_pickle}};
  const auto found = readers.find(extension.substr(extension.rfind('.') + 1));
  return found != readers.end() ? found->second : nullptr;
}

}  // namespace

std::string member_field(std::string_view extension) {
  const std::string plain = unpacked_name(extension);
  return reader_for(plain) != nullptr ? plain.substr(0, plain.rfind('.')) : plain;
}

void decode_member(std::string_view extension, std::string_view content,
                   const RecordDecoder::Wanted& wanted, const RecordDecoder::Take& take) {
  const std::string field = member_field(extension);
  const std::string plain = unpacked_name(extension);
  const std::string unpacked =
      plain != extension ? unpacked_content(std::string(content), "its '" + field + "'") : "";
  if (plain != extension) content = unpacked;
  const ReadMember read = reader_for(plain);
  (MemberContent{field, content, wanted, take}.*
   (read != nullptr ? read : &MemberContent::as_bytes))();
}

}  // namespace stoker
