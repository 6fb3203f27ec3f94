#include <stoker/dataset/tables/gaps.h>
#include <stoker/dataset/tables/spelling.h>
#include <stoker/dataset/tables/values.h>

#include <cmath>

namespace stoker {
namespace {

struct GapValues {
  std::vector<std::string> words;
  std::vector<double> numbers = {};

  bool has(std::string_view text) const { return std::ranges::count(words, text) > 0; }
  bool has(double number, DType dtype) const {
    return std::ranges::any_of(numbers, [&](double gap) {
      return number == (dtype == DType::Float32 ? static_cast<float>(gap) : gap);
    });
  }
};

class GappedTable final : public Source {
 public:
  GappedTable(Schema schema, Dataset table, GapValues gaps, std::vector<bool> has_gaps)
      : Source(std::move(schema)),
        table_(std::move(table)),
        gaps_(std::move(gaps)),
        has_gaps_(std::move(has_gaps)) {}

  void read(std::span<const std::int64_t> indices, RowSink& sink,
            const std::stop_token& stop) const override {
    Masking masking(*this, sink);
    table_.source().read(indices, masking, stop);
  }

  std::string name(std::int64_t index) const override { return table_.name(index); }
  std::string fingerprint() const override { return table_.fingerprint(); }
  void for_each_file(const FileVisitor& visit) const override {
    table_.source().for_each_file(visit);
  }

 private:
  struct Masking final : RowSink {
    Masking(const GappedTable& of, RowSink& to) : source(of), outer(to) {}

    bool wants(std::size_t field) const override { return outer.wants(field); }
    void put(std::size_t field, std::size_t row, const std::byte* value) override {
      if (!source.has_gaps_[field]) return outer.put(field, row, value);
      const DType dtype = source.table_.fields()[field].dtype;
      const double number =
          source.gaps_.has(number_at(value, dtype), dtype) ? NAN : widened(value, dtype);
      outer.put(field, row, reinterpret_cast<const std::byte*>(&number));
    }
    void put_string(std::size_t field, std::size_t row, const Field& expected,
                    std::string_view value) override {
      outer.put_string(field, row, expected,
                       source.has_gaps_[field] && source.gaps_.has(value) ? "" : value);
    }
    void put_tensor(std::size_t field, std::size_t row, const Field& expected,
                    const Tensor& value) override {
      source.has_gaps_[field] ? put(field, row, value.bytes().data())
                              : outer.put_tensor(field, row, expected, value);
    }
    std::byte* room_for_file(std::size_t field, std::size_t row, std::int64_t bytes) override {
      return outer.room_for_file(field, row, bytes);
    }

    const GappedTable& source;
    RowSink& outer;
  };

  Dataset table_;
  GapValues gaps_;
  std::vector<bool> has_gaps_;
};

}  // namespace

Dataset with_gaps(const Dataset& table, const std::vector<std::string>& missing) {
  if (missing.empty()) return table;
  GapValues gaps{missing};
  for (const auto& word : missing) {
    if (const auto number = read_number(word)) gaps.numbers.push_back(number->value);
  }
  Schema schema = table.source().schema();
  std::vector<std::size_t> scanned;
  for (std::size_t i = 0; i < schema.fields.size(); ++i) {
    const Field& field = schema.fields[i];
    if (field.content == Content::Text ||
        (field.content == Content::Numbers && field.shape.rank() == 0))
      scanned.push_back(i);
  }
  std::vector<bool> has_gaps(schema.fields.size());
  scan_cells(table, scanned, [&](std::size_t slot, auto, const CellValue& value) {
    const auto field = scanned[slot];
    if (value.numbers.empty() ? !gaps.has(value.text)
                              : !gaps.has(value.numbers[0], table.fields()[field].dtype))
      return;
    has_gaps[field] = true;
    if (!value.numbers.empty()) schema.fields[field].dtype = DType::Float64;
  });
  return Dataset(std::make_shared<GappedTable>(std::move(schema), table, std::move(gaps),
                                               std::move(has_gaps)));
}

}  // namespace stoker
