#pragma once

#include <stoker/dataset/formats/decoded.h>

/// WebDataset's members, other than a sample's image, mask and .cls label.
namespace stoker {

/// "txt" for txt.gz, and "caption" for caption.txt.
std::string member_field(std::string_view extension);

/// Shows the values in a member, as its extension says to read them. An unknown one is bytes.
void decode_member(std::string_view extension, std::string_view content,
                   const RecordDecoder::Wanted& wanted, const RecordDecoder::Take& take);

}  // namespace stoker
