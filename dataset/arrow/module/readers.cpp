#include <stoker/dataset/arrow/module/bridge.h>
#include <stoker/device/resources.h>

#include <arrow/csv/parser.h>
#include <arrow/io/memory.h>
#include <arrow/json/reader.h>
#include <arrow/table.h>

namespace stoker::arrow {
namespace {

namespace csv = ::arrow::csv;

constexpr std::size_t longest_row = 256 << 20;

csv::ParseOptions dialect(char delimiter) {
  csv::ParseOptions options;
  options.delimiter = delimiter;
  options.newlines_in_values = true;
  options.ignore_empty_lines = false;  // So that rows have a spreadsheet's numbers.
  return options;
}

/// It gives the parser more of the text until a row ends in it. Null if there is no such row, or
/// one of another width comes first.
std::unique_ptr<csv::BlockParser> parse(std::string_view text, char delimiter, int width,
                                        int most_rows, std::uint32_t& taken) {
  taken = 0;
  for (std::size_t size = most_rows == 1 ? 1 << 10 : 1 << 17; size <= 4 * longest_row; size *= 4) {
    auto parser =
        std::make_unique<csv::BlockParser>(pool(), dialect(delimiter), width, -1, most_rows);
    // The parser would take the two halves of a CRLF for two line ends.
    const auto part = text.substr(0, size < text.size() && text[size] == '\n' ? size + 1 : size);
    if (!parser->Parse(part, &taken).ok()) return nullptr;
    if (parser->num_rows() > 0) return parser;
    if (size >= text.size()) break;
  }
  return nullptr;
}

template <class Take>
void visit_column(const csv::BlockParser& parser, int column, const Take& take) {
  check(parser.VisitColumn(column,
                           [&](const std::uint8_t* data, std::uint32_t size, bool is_quoted,
                               auto... /*is_missing*/) {
                             take(CsvCell{{reinterpret_cast<const char*>(data), size}, is_quoted});
                             return ::arrow::Status::OK();
                           }),
        "the table");
}

class ArrowReaders final : public Readers {
 public:
  std::unique_ptr<TableFile> open_parquet(const BlobPtr& blob) const override {
    return parquet_file(blob);
  }
  std::unique_ptr<TableFile> read_ipc(const BlobPtr& blob) const override {
    return whole_ipc_file(blob);
  }
  std::string index_ipc(const BlobPtr& blob) const override { return ipc_index(blob); }
  std::unique_ptr<TableFile> open_ipc(const BlobPtr& blob, std::string_view index) const override {
    return indexed_ipc_file(blob, index);
  }

  std::unique_ptr<TableFile> read_json_lines(std::string_view text, std::int64_t longest_line,
                                             const std::string& name) const override {
    // Arrow's errors count rows within a block, so a text that fails is read again as one.
    const auto read = [&](std::int64_t block) {
      const ::arrow::json::ReadOptions options{
          .use_threads = thread_budget() > 1 && block <= std::ssize(text),
          .block_size = static_cast<std::int32_t>(
              std::clamp<std::int64_t>(block, 1 << 20, INT32_MAX / 2 + 2))};
      const auto input =
          std::make_shared<::arrow::io::BufferReader>(std::make_shared<::arrow::Buffer>(text));
      return checked(::arrow::json::TableReader::Make(pool(), input, options,
                                                      ::arrow::json::ParseOptions::Defaults()),
                     name)
          ->Read();
    };
    auto result = read(longest_line + 1);
    if (!result.ok()) result = read(std::ssize(text) + 1);
    const auto table = checked(std::move(result), name + " (its rows count from 0)");
    return table_of(checked(::arrow::TableBatchReader(table).ToRecordBatches(), name),
                    table->schema(), name);
  }

  std::size_t split_row(std::string_view text, char delimiter,
                        const std::function<void(std::string_view, bool)>& take) const override {
    std::uint32_t taken = 0;
    const auto parser = parse(text, delimiter, -1, 1, taken);
    for (int column = 0; parser && column < parser->num_cols(); ++column) {
      visit_column(*parser, column, [&](CsvCell cell) { take(cell.text, cell.is_quoted); });
    }
    return parser ? taken : 0;
  }

  std::size_t split_rows(std::string_view text, char delimiter, std::size_t width,
                         const std::function<void(std::span<const CsvCell>)>& take) const override {
    const int most_rows = std::max(static_cast<int>((1 << 16) / width), 2);
    std::vector<CsvCell> cells;
    // Around a row of another width, blocks shrink to single rows, and then grow again.
    for (int rows = most_rows; !text.empty();) {
      std::uint32_t taken = 0;
      const auto parser =
          parse(text, delimiter, rows == 1 ? -1 : static_cast<int>(width), rows, taken);
      if (!parser && rows == 1) break;
      rows = parser ? std::min(2 * rows, most_rows) : std::max(rows / 8, 1);
      if (!parser) continue;
      const int columns = parser->num_cols();
      cells.resize(static_cast<std::size_t>(parser->num_rows()) * columns);
      for (int column = 0; column < columns; ++column) {
        std::size_t at = column;
        visit_column(*parser, column,
                     [&](CsvCell cell) { cells[std::exchange(at, at + columns)] = cell; });
      }
      for (std::size_t at = 0; at < cells.size(); at += columns)
        take(std::span(cells).subspan(at, columns));
      text.remove_prefix(taken);
    }
    return text.size();
  }
};

}  // namespace
}  // namespace stoker::arrow

extern "C" [[gnu::visibility("default")]] const stoker::arrow::Readers* stoker_arrow_readers() {
  static const stoker::arrow::ArrowReaders readers;
  return &readers;
}
