#include <stoker/dataset/arrow.h>
#include <stoker/dataset/arrow/cells.h>
#include <stoker/dataset/codecs/decoder.h>
#include <stoker/dataset/formats/classes.h>
#include <stoker/dataset/formats/image_source.h>
#include <stoker/dataset/index_map.h>
#include <stoker/dataset/internal/files.h>
#include <stoker/dataset/internal/sampling.h>
#include <stoker/device/internal/fail.h>
#include <stoker/tensor/creation.h>

#include <deque>
#include <set>

namespace stoker::arrow {
namespace {

template <class Struct>
struct Owned : Struct {
  Owned() : Struct{} {}
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() {
    if (this->release != nullptr) this->release(this);
  }
};

void check(int status, ArrowArrayStream& stream) {
  if (status == 0) return;
  const char* reason = stream.get_last_error(&stream);
  fail("the Arrow stream failed: {}",
       reason != nullptr ? reason : std::generic_category().message(status));
}

/// All of a stream's record batches.
class Table {
 public:
  explicit Table(ArrowArrayStream& stream) : type_(type_of(stream)), rows_(read_all(stream)) {}

  const std::vector<Type>& columns() const { return type_.children; }
  std::int64_t size() const { return rows_.size(); }
  Cell row(std::int64_t index) const {
    const auto [part, at] = rows_.find(index);
    return {type_, batches_[part], at};
  }

 private:
  static Type type_of(ArrowArrayStream& stream) {
    Owned<ArrowSchema> schema;
    check(stream.get_schema(&stream, &schema), stream);
    Type type(schema);
    if (type.kind != Type::Kind::Struct)
      fail("the Arrow stream is one column, and must be a table");
    return type;
  }

  detail::Chain read_all(ArrowArrayStream& stream) {
    std::vector<std::int64_t> sizes;
    do {
      check(stream.get_next(&stream, &batches_.emplace_back()), stream);
      sizes.push_back(batches_.back().release != nullptr ? batches_.back().length : 0);
    } while (batches_.back().release != nullptr);
    return detail::Chain(sizes);
  }

  Type type_;
  std::deque<Owned<ArrowArray>> batches_;
  detail::Chain rows_;
};

enum class Use : std::uint8_t { Numbers, Files, Classes, None };

struct Column {
  std::string field;
  std::size_t number;
  Use use;
};

Column column_for(const std::string& field, const Table& table, std::size_t number) {
  const Type& type = table.columns()[number];
  const bool is_picture = field == "image" || field == "mask";
  return {field, number,
          type.is_numeric()                                         ? Use::Numbers
          : is_picture && (type.holds_files() || type.holds_text()) ? Use::Files
          : field == "label" && type.holds_text()                   ? Use::Classes
                                                                    : Use::None};
}

std::span<const std::byte> bytes_of(std::string_view text) {
  return std::as_bytes(std::span(text));
}

/// The first that is neither null nor an empty list, or else the last.
Cell first_value(const Table& table, std::size_t number) {
  for (std::int64_t row = 0;; ++row) {
    const Cell cell = table.row(row).member(number);
    if (row + 1 == table.size()) return cell;
    if (!cell.is_null() && (!table.columns()[number].is_numeric() || cell.shape().count() > 0))
      return cell;
  }
}

bool starts_with_an_image(const Table& table, std::size_t number) {
  if (!table.columns()[number].holds_files()) return false;
  try {
    const auto [text, is_content] = first_value(table, number).file();
    return !is_content || image::looks_like_image(bytes_of(text));
  } catch (const Error&) {
    return false;
  }
}

std::vector<Column> default_columns(const Table& table, const ArrowOptions& options) {
  std::vector<Column> columns;
  std::vector<std::string> left_out;
  bool has_image = std::ranges::count(table.columns(), "image", &Type::name) > 0;
  for (std::size_t i = 0; i < table.columns().size(); ++i) {
    const std::string& name = table.columns()[i].name;
    if (name.starts_with("__index_level_")) continue;  // How pandas passes on its row labels.
    const bool is_image = !has_image && name != "mask" && starts_with_an_image(table, i);
    has_image |= is_image;
    const Column column = column_for(is_image ? "image" : name, table, i);
    column.use != Use::None && !first_value(table, i).is_null() ? columns.push_back(column)
                                                                : left_out.push_back(name);
  }
  if (columns.empty())
    fail("no column of the table holds numbers or images; it has: {}", listed(left_out));
  if (!left_out.empty() && options.notify) {
    options.notify("left out the columns that tensors cannot hold: " + listed(left_out));
  }
  return columns;
}

std::vector<Column> chosen_columns(const Table& table, const ArrowOptions& options) {
  std::vector<Column> columns;
  for (const auto& [field, name] : options.columns) {
    const auto found = std::ranges::find(table.columns(), name, &Type::name);
    if (found == table.columns().end()) {
      fail("the table has no column '{}'; it has: {}", name,
           listed(table.columns(), [](const Type& t) { return t.name; }));
    }
    if (columns.emplace_back(column_for(field, table, found - table.columns().begin())).use ==
        Use::None) {
      fail(
          "tensors cannot hold the column '{}', whose Arrow format is '{}'; text can be the field "
          "label, or paths in image or mask",
          name, found->format);
    }
  }
  return columns;
}

Field field_of(const Column& column, const Table& table) {
  const auto cell = [&](std::int64_t index) { return table.row(index).member(column.number); };
  if (column.use == Use::Classes) return {column.field, DType::Int64, {}};
  if (column.use == Use::Files && column.field == "image") return ImageOptions().field();
  if (column.use == Use::Files) {
    const auto read = [&](std::int64_t index) {
      const auto [text, is_content] = cell(index).file();
      return is_content ? std::string(text) : read_file(text);
    };
    return first_mask_field(table.size(), read, [](std::int64_t) { return ""; });
  }
  const Type& type = table.columns()[column.number];
  const Cell first = first_value(table, column.number);
  if (first.is_null() && type.kind == Type::Kind::List)
    fail("the column '{}' holds nothing but nulls", type.name);
  return {column.field, type.element_type(), first.shape()};
}

class TableSource final : public Source {
 public:
  TableSource(Schema schema, std::unique_ptr<const Table> table, std::vector<Column> columns)
      : Source(std::move(schema)), table_(std::move(table)), columns_(std::move(columns)) {
    for (const auto& name : this->schema().classes) numbers_.emplace(name, numbers_.size());
  }

  void read(std::span<const std::int64_t> indices, RowSink& sink,
            const std::stop_token& stop) const override {
    for (std::size_t row = 0; row < indices.size() && !stop.stop_requested(); ++row) {
      const Cell cells = table_->row(indices[row]);
      for (std::size_t field = 0; field < columns_.size(); ++field) {
        try {
          if (cells.is_null()) fail("the whole row is null");
          if (sink.wants(field)) put(cells.member(columns_[field].number), field, row, sink);
        } catch (const Error& error) {
          throw SampleError(
              indices[row],
              fmt::format("in the column '{}', {}", table_->columns()[columns_[field].number].name,
                          error.what()));
        }
      }
    }
  }

  std::string name(std::int64_t index) const override {
    const auto image = std::ranges::find(columns_, Use::Files, &Column::use);
    if (image == columns_.end()) return {};
    const Cell cell = table_->row(index).member(image->number);
    return table_->columns()[image->number].holds_text() && !cell.is_null()
               ? std::string(cell.text())
               : "";
  }

  std::string fingerprint() const override {
    Digest digest;
    for (const auto index : spread_indices(table_->size(), 1000)) {
      for (std::size_t field = 0; field < columns_.size(); ++field) {
        try {
          const Cell cell = table_->row(index).member(columns_[field].number);
          if (columns_[field].use == Use::Numbers) digest.add_bytes(copy_of(cell, field).bytes());
          if (columns_[field].use == Use::Classes) digest.add(cell.text());
        } catch (const Error&) {
          digest.add(index);  // It is reported when it is loaded.
        }
      }
    }
    return digest.text();
  }

 private:
  Tensor copy_of(const Cell& cell, std::size_t field) const {
    const Field& kind = schema().fields[field];
    // An empty list says nothing of the lists that it would hold.
    const Shape shape = cell.shape();
    const bool is_empty = shape.rank() > 1 && shape[0] == 0;
    const Tensor values =
        empty(is_empty ? kind.shape.part(1, kind.shape.rank()).batched(0) : shape, kind.dtype);
    if (const std::byte* data = cell.in_place(values.shape())) {
      std::copy_n(data, values.bytes().size(), values.bytes().begin());
    } else {
      cell.copy_to(values.bytes().data(), values.shape());
    }
    return values;
  }

  void put(const Cell& cell, std::size_t field, std::size_t row, RowSink& sink) const {
    const Field& kind = schema().fields[field];
    if (columns_[field].use == Use::Files) {
      const auto [text, is_content] = cell.file();
      const std::string content = is_content ? "" : read_file(folder_ / text);
      const auto bytes = bytes_of(is_content ? text : content);
      std::ranges::copy(bytes, sink.room_for_file(field, row, std::ssize(bytes)));
    } else if (columns_[field].use == Use::Classes) {
      const auto found = numbers_.find(cell.text());
      if (found == numbers_.end()) fail("'{}' is not one of the classes", cell.text());
      sink.put(field, row, reinterpret_cast<const std::byte*>(&found->second));
    } else if (const std::byte* data = cell.in_place(kind.shape)) {
      sink.put(field, row, data);
    } else if (kind.shape.rank() == 0) {
      alignas(double) std::array<std::byte, sizeof(double)> scalar{};
      cell.copy_to(scalar.data(), {});
      sink.put(field, row, scalar.data());
    } else {
      sink.put_tensor(field, row, kind, copy_of(cell, field));
    }
  }

  std::unique_ptr<const Table> table_;
  std::vector<Column> columns_;
  std::map<std::string, std::int64_t, std::less<>> numbers_;
  std::filesystem::path folder_ = std::filesystem::current_path();  // The program may change it.
};

std::vector<std::string> classes_in(const Table& table, const Column& column) {
  std::set<std::string_view> found;
  for (std::int64_t i = 0; i < table.size(); ++i) {
    if (const Cell cell = table.row(i).member(column.number); !cell.is_null())
      found.insert(cell.text());
  }
  return ClassNumbers({}, {found.begin(), found.end()}, "the table").names();
}

}  // namespace
}  // namespace stoker::arrow

namespace stoker {

Dataset from_arrow(ArrowArrayStream& stream, const ArrowOptions& options) {
  using namespace arrow;
  auto table = std::make_unique<const Table>(stream);
  if (table->size() == 0) fail("the table has no rows");
  auto columns =
      options.columns.empty() ? default_columns(*table, options) : chosen_columns(*table, options);
  Schema schema{table->size(), {}, options.classes};
  for (const Column& column : columns) {
    if (std::ranges::count(schema.fields, column.field, &Field::name) > 0) {
      fail("the table has two columns named '{}'", column.field);
    }
    schema.fields.push_back(field_of(column, *table));
    if (column.use == Use::Classes && schema.classes.empty())
      schema.classes = classes_in(*table, column);
  }
  return Dataset(
      std::make_shared<TableSource>(std::move(schema), std::move(table), std::move(columns)));
}

}  // namespace stoker
