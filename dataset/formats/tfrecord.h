#pragma once

#include <stoker/dataset/formats/decoded.h>
#include <stoker/dataset/storage/input_file.h>

namespace stoker {

/// The next record's data and checksum, or none at the end. `offset` is where it starts, and moves
/// on.
std::optional<std::string> next_record(InputFile& file, std::int64_t& offset);

/// The bytes that a file holds for a record of this data.
std::string framed_record(std::string_view data);

/// Checks what that gave, and shows its features.
void decode_record(std::string_view record, const RecordDecoder::Take& take);

}  // namespace stoker
