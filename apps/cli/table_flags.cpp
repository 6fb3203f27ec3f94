#include "table_flags.h"

#include <stoker/dataset/internal/text.h>

namespace stoker::cli {

void add_table_flags(Flags& flags) {
  flags.group("Tables, arrays and records");
  flags.add("columns", "LIST", "Read only these, as in a,b or image=photo,label=species");
  flags.add("drop", "LIST", "Read all but these");
  flags.add("table", "NAME", "The table in an SQLite file");
  flags.add("encoding", "NAME", "Of text files, as iconv names it", "UTF-8");
  flags.add("delimiter", "MARK", "Between a CSV file's cells: a character, or tab");
  flags.add("header-row", "N", "The row with the names, from 1; 0 if there is none");
  flags.add("decimal", "NAME", "point or comma");
  flags.add("date-order", "NAME", "dmy or mdy, for dates such as 01/02/2024");
  flags.add("missing", "LIST", "Values that stand for none, as in unknown,-999");
  flags.add("text", "LIST", "Columns that stay text, whatever they look like");
  flags.group("Disk cache");
  flags.add("disk-cache", "SIZE", "For remote and unpacked files, and indices: a size or off",
            "20G");
  flags.add("disk-cache-dir", "DIR", "Where it is (default: ~/.cache/stoker)");
  flags.add_switch("slow-disk", "Keep local files in it too");
}

std::vector<std::string> read_list(const Flags& flags, const std::string& name) {
  auto items = split_trimmed(flags.text(name), ',');
  std::erase(items, "");
  return items;
}

TableOptions read_table_flags(const Flags& flags) {
  TableOptions options{.drop = read_list(flags, "drop"),
                       .table = flags.text("table"),
                       .encoding = flags.text("encoding"),
                       .date_order = flags.choice("date-order", {"dmy", "mdy"}),
                       .missing = read_list(flags, "missing"),
                       .text = read_list(flags, "text")};
  for (const auto& item : read_list(flags, "columns")) {
    const auto equals = item.find('=');
    options.columns.emplace_back(item.substr(0, equals), item.substr(equals + 1));
  }
  const std::string delimiter = flags.text("delimiter");
  options.delimiter = delimiter == "tab" || delimiter == "\\t" ? '\t' : delimiter[0];
  if (delimiter.size() > 1 && options.delimiter != '\t')
    throw UsageError("--delimiter is '" + delimiter + "', and must be one character, or tab");
  if (flags.given("header-row")) options.header_row = flags.integer("header-row", 0, 1'000'000);
  if (const auto mark = flags.choice("decimal", {"point", "comma", ".", ","}); !mark.empty())
    options.decimal = mark == "point" || mark == "." ? '.' : ',';
  return options;
}

DiskCacheOptions read_disk_cache_flags(const Flags& flags) {
  return {flags.text("disk-cache") == "off" ? 0 : flags.bytes("disk-cache"),
          flags.text("disk-cache-dir"), flags.given("slow-disk")};
}

}  // namespace stoker::cli
