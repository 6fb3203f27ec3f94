#include <stoker/dataset/internal/digest.h>
#include <stoker/dataset/tables/meaning.h>
#include <stoker/dataset/tables/spelling.h>
#include <stoker/device/internal/fail.h>

#include <array>
#include <cmath>
#include <numbers>
#include <numeric>

namespace stoker {
namespace {

constexpr double day_seconds = 86'400;
constexpr std::array time_cycles{day_seconds, 7 * day_seconds, 365.2425 * day_seconds};

/// A column's encoding, bound to one table.
struct BoundColumn {
  const ColumnEncoding& encoding;
  ColumnMeaning meaning;
  std::int64_t offset;
  CategoryIndex index{encoding.categories};

  /// Into a row of zeros.
  void write(const CellValue& value, float* row) const {
    const bool is_gap = encoding.kind == ColumnEncoding::Kind::Category
                            ? write_category(value, row + offset)
                            : write_numbers(value, row + offset);
    if (is_gap && encoding.gaps > 0) row[offset + encoding.width() - 1] = 1;
  }

  bool write_category(const CellValue& value, float* inputs) const {
    const std::string name = meaning.category(value);
    const auto number = index.find(name);
    if (number >= 0) inputs[number] = 1;
    return number < 0 && means_missing(name);
  }

  bool write_numbers(const CellValue& value, float* inputs) const {
    constexpr double farthest =
        6;  // A slip such as 58.9 for 5.89 must not throw the model far off.
    const auto count = encoding.means.size();
    if (std::max<std::size_t>(value.numbers.size(), 1) != count)
      fail("its '{}' has {} numbers, and the model takes {}", encoding.column, value.numbers.size(),
           count);
    const bool is_time = encoding.kind == ColumnEncoding::Kind::Time;
    bool has_gap = false;
    for (std::size_t i = 0; i < count; ++i) {
      const double number = count == 1 ? meaning.quantity(value, is_time) : value.numbers[i];
      has_gap |= !std::isfinite(number);
      if (!std::isfinite(number)) continue;
      inputs[i] = static_cast<float>(
          std::clamp((number - encoding.means[i]) / encoding.scales[i], -farthest, farthest));
      for (std::size_t cycle = 0; is_time && cycle < time_cycles.size(); ++cycle) {
        const double angle = 2 * std::numbers::pi * std::fmod(number / time_cycles.at(cycle), 1);
        inputs[1 + 2 * cycle] = static_cast<float>(std::sin(angle));
        inputs[2 + 2 * cycle] = static_cast<float>(std::cos(angle));
      }
    }
    return has_gap;
  }
};

class EncodedTable final : public Source {
 public:
  EncodedTable(Schema schema, TableEncoding encoding, Dataset table)
      : Source(std::move(schema)),
        encoding_(std::move(encoding)),
        table_(std::move(table)),
        classes_(encoding_.target.classes) {
    std::int64_t offset = 0;
    for (const ColumnEncoding& column : encoding_.columns) {
      if (column.width() > 0)
        columns_.push_back(
            {column, {table_, column.column}, std::exchange(offset, offset + column.width())});
    }
    if (this->schema().fields.size() > 1) target_.emplace(table_, encoding_.target.column);
  }

  void read(std::span<const std::int64_t> indices, RowSink& sink,
            const std::stop_token& stop) const override {
    try {
      encode(indices, 0, sink, stop);
    } catch (const Error&) {
      // Row by row, to find the first bad one and have all before it whole.
      for (std::size_t row = 0; row < indices.size(); ++row) {
        try {
          encode(indices.subspan(row, 1), row, sink, stop);
        } catch (...) {
          rethrow_for_sample(indices[row], name(indices[row]));
        }
      }
    }
  }

  std::string name(std::int64_t index) const override { return table_.name(index); }
  std::string fingerprint() const override {
    Digest digest;
    for (const auto& column : encoding_.columns)
      digest.add(column.width()).add_bytes(std::as_bytes(std::span(column.means)));
    return digest.add(encoding_.target.column).add(table_.fingerprint()).text();
  }
  void for_each_file(const FileVisitor& visit) const override {
    table_.source().for_each_file(visit);
  }

 private:
  void encode(std::span<const std::int64_t> indices, std::size_t first_row, RowSink& sink,
              const std::stop_token& stop) const {
    const auto width = schema().fields[0].shape[0];
    std::vector<std::size_t> fields;
    for (std::size_t i = 0; sink.wants(0) && i < columns_.size(); ++i)
      fields.push_back(columns_[i].meaning.number());
    const auto inputs = fields.size();
    if (target_ && sink.wants(1)) fields.push_back(target_->number());
    std::vector<float> rows(inputs > 0 ? indices.size() * width : 0);
    read_cells(
        table_, fields, indices,
        [&](std::size_t slot, std::int64_t row, const CellValue& value) {
          slot < inputs ? columns_[slot].write(value, &rows[row * width])
                        : put_label(value, first_row + row, sink);
        },
        stop);
    for (std::size_t row = 0; inputs > 0 && row < indices.size(); ++row)
      sink.put(0, first_row + row, reinterpret_cast<const std::byte*>(&rows[row * width]));
  }

  void put_label(const CellValue& value, std::size_t row, RowSink& sink) const {
    const TableTarget& target = encoding_.target;
    const ColumnMeaning& meaning = target_.value();  // NOLINT(bugprone-unchecked-optional-access)
    if (target.classes.empty()) {
      const auto number =
          static_cast<float>((meaning.quantity(value) - target.mean) / target.scale);
      if (std::isnan(number)) fail("it has no '{}'", target.column);
      return sink.put(1, row, reinterpret_cast<const std::byte*>(&number));
    }
    const std::int64_t label = classes_.find(meaning.category(value));
    if (label < 0)
      fail("its '{}' is '{}', which is none of the classes", target.column,
           meaning.category(value));
    sink.put(1, row, reinterpret_cast<const std::byte*>(&label));
  }

  TableEncoding encoding_;
  Dataset table_;
  std::vector<BoundColumn> columns_;
  std::optional<ColumnMeaning> target_;
  CategoryIndex classes_;
};

}  // namespace

std::int64_t ColumnEncoding::width() const {
  if (kind == Kind::SetAside) return 0;
  return (kind == Kind::Category ? std::ssize(categories) : std::ssize(means)) +
         (kind == Kind::Time ? 2 * std::ssize(time_cycles) : 0) + (gaps > 0 ? 1 : 0);
}

std::int64_t TableEncoding::width() const {
  return std::transform_reduce(columns.begin(), columns.end(), std::int64_t{0}, std::plus(),
                               std::mem_fn(&ColumnEncoding::width));
}

Dataset TableEncoding::apply(const Dataset& table, bool with_label) const {
  for (const ColumnEncoding& column : columns) {
    if (column.means.size() != column.scales.size() ||
        (column.kind == ColumnEncoding::Kind::Time && column.means.size() != 1))
      fail("the encoding of '{}' is damaged", column.column);
  }
  Schema schema{.size = table.size(),
                .fields = {{"input", DType::Float32, {width()}}},
                .classes = target.classes,
                .format = table.format(),
                .blocks = table.blocks()};
  if (with_label)
    schema.fields.push_back(target.classes.empty() ? Field{"label", DType::Float32, {1}}
                                                   : Field{"label", DType::Int64, {}});
  return Dataset(std::make_shared<EncodedTable>(std::move(schema), *this, table));
}

}  // namespace stoker
