#pragma once

#include <stoker/dataset/formats/decoded.h>

/// The values in a JSON or MessagePack document. Those of an object, or of a list that is not all
/// numbers, are named as in "NAME.key" and "NAME.0".
namespace stoker {

inline constexpr int most_nesting = 64;

bool is_nested_too_deeply(std::string_view json);

void decode_json(std::string_view text, const std::string& name, const RecordDecoder::Take& take);
void decode_message_pack(std::string_view bytes, const std::string& name,
                         const RecordDecoder::Take& take);

}  // namespace stoker
