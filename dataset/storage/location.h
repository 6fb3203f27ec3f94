#pragma once

#include <string>
#include <string_view>
#include <vector>

/// A location is a local path, or an address that starts with http://, https:// or s3://.
namespace stoker {

bool is_remote(std::string_view location);

/// With no user name, password or query in any address in the text, since those may be secret.
std::string without_credentials(std::string_view text);

/// The location up to an HTTP address's query, and that query with its question mark.
std::pair<std::string, std::string> split_query(std::string_view location);

/// Its last part, with no query.
std::string file_name_of(std::string_view location);

/// `path`, as seen from the folder that holds `location`. An address keeps its query.
std::string beside(std::string_view location, std::string_view path);

/// For a part of an address, as RFC 3986 has it.
std::string percent_encoded(std::string_view text, bool keeps_slashes);

/// Each spelling that {000..127} and {a,b} stand for, in order. Throws past a million.
std::vector<std::string> expand_braces(const std::string& pattern);

}  // namespace stoker
