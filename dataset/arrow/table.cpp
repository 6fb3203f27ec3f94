#include <stoker/dataset/arrow/cells.h>
#include <stoker/dataset/arrow/row_groups.h>
#include <stoker/dataset/arrow/table.h>
#include <stoker/dataset/formats/blob_source.h>
#include <stoker/dataset/internal/sampling.h>
#include <stoker/dataset/tables/columns.h>
#include <stoker/dataset/tables/roles.h>
#include <stoker/dataset/tables/values.h>
#include <stoker/device/internal/fail.h>
#include <stoker/tensor/creation.h>

#include <nlohmann/json.hpp>

namespace stoker::arrow {
namespace {

/// Where a field's values are in one file.
struct Leaf {
  std::string name;
  std::size_t column;
  const Type* top;
  std::vector<std::size_t> members;  // Through the structs that it is in.
  const Type* type;

  /// Nothing if it is null, or a struct around it is.
  std::optional<Cell> cell(RowGroups::Group& group, std::int64_t row) const {
    const Chunk& chunk = group.column(column);
    Cell cell(*top, *chunk.array, chunk.offset + row);
    for (const auto member : members) {
      if (cell.is_null()) return std::nullopt;
      cell = cell.member(member);
    }
    return cell.is_null() ? std::nullopt : std::optional(cell);
  }
};

void add_leaves(const Leaf& at, std::vector<Leaf>& leaves) {
  if (at.type->kind != Type::Kind::Struct || at.type->holds_files()) return leaves.push_back(at);
  for (std::size_t i = 0; i < at.type->children.size(); ++i) {
    Leaf inner = at;
    inner.type = &at.type->children[i];
    inner.name += '.' + inner.type->name;
    inner.members.push_back(i);
    add_leaves(inner, leaves);
  }
}

std::vector<Leaf> leaves_of(const Type& table) {
  std::vector<Leaf> leaves;
  for (std::size_t i = 0; i < table.children.size(); ++i) {
    add_leaves({table.children[i].name, i, &table.children[i], {}, &table.children[i]}, leaves);
  }
  return leaves;
}

/// Files, and where each has the chosen columns.
struct Table {
  RowGroups groups;
  std::vector<Type> types = {};
  std::vector<std::vector<Leaf>> leaves = {};

  void choose(const Opening& opening) {
    types.reserve(groups.files().size());
    for (const auto& file : groups.files()) types.emplace_back(file->schema);
    const auto all = leaves_of(types[0]);
    std::vector<OfferedColumn> offered;
    for (const Leaf& leaf : all) {
      const bool is_held =
          leaf.type->is_numeric() || leaf.type->holds_text() || leaf.type->holds_files();
      // The latter is how pandas passes on its row labels.
      offered.push_back({leaf.name, is_held ? "" : leaf.type->describe(),
                         leaf.name.starts_with("__index_level_")});
    }
    const auto chosen = choose_columns(offered, opening);
    for (std::size_t file = 0; file < types.size(); ++file) {
      const auto own = leaves_of(types[file]);
      std::vector<std::string> names(own.size());
      std::ranges::transform(own, names.begin(), &Leaf::name);
      if (own.size() > all.size() && opening.options.table.columns.empty()) {
        opening.options.tell(fmt::format(
            "Only the columns of {} are read, and files after it have more", opening.name()));
      }
      leaves.emplace_back();
      for (const auto i : chosen) {
        leaves[file].push_back(
            own[i < own.size() && names[i] == all[i].name
                    ? i
                    : find_column(names, all[i].name, groups.files()[file]->name)]);
      }
    }
  }

  /// Its type, as the files' schemas have it between them.
  Field declared(std::size_t number) const {
    std::optional<Field> joint;
    for (std::size_t file = 0; file < leaves.size(); ++file) {
      const auto& [name, column, top, members, type] = leaves[file][number];
      if (type->format == "n") continue;
      Field field = Field::string(leaves[0][number].name,
                                  type->holds_text() ? Content::Text : Content::Bytes);
      if (type->is_numeric())
        field = {field.name,
                 type->element().dtype,
                 {},
                 type->kind == Type::Kind::List ? Content::Numbers : type->element().content};
      for (const Type* level = type; level->kind == Type::Kind::List;
           level = level->children.data())
        field.shape.push_back(level->fixed_size);
      if (type->tensor_shape) field.shape = *type->tensor_shape;
      if (joint && (joint->content != field.content || joint->shape.rank() != field.shape.rank())) {
        fail("{} has the column '{}' as {}, unlike the files before it", groups.files()[file]->name,
             name, type->describe());
      }
      if (joint && joint->dtype != field.dtype) field.dtype = DType::Float64;
      joint = field;
    }
    return joint.value_or(Field{leaves[0][number].name, DType::Float64});
  }

  /// That, with what the values say: of all groups if all are kept, and else of the first.
  Field field(std::size_t number) const {
    Field field = declared(number);
    const bool is_list = field.shape.rank() > 0;
    if (field.content != Content::Numbers || (!is_list && is_floating(field.dtype))) return field;
    bool has_nulls = false;
    for (std::size_t file = 0; file < leaves.size(); ++file) {
      const auto& known = groups.files()[file]->has_nulls;
      has_nulls |=
          !is_list && !groups.keeps_all() && !known.empty() && known[leaves[file][number].column];
    }
    std::optional<Shape> first;
    for (std::size_t part = 0; part < (groups.keeps_all() ? groups.rows().parts()
                                       : is_list          ? 1
                                                          : 0);
         ++part) {
      std::shared_ptr<RowGroups::Group> hold;
      auto& group = groups.group(part, hold);
      const Leaf& leaf = leaves[group.file][number];
      if (!is_list && leaf.members.empty() && group.column(leaf.column).array->null_count == 0)
        continue;
      for (std::int64_t row = 0; row < groups.rows().size(part); ++row) {
        const auto cell = leaf.cell(group, row);
        has_nulls |= is_list ? cell && cell->has_null_elements() : !cell;
        if (!is_list) continue;
        const auto length = cell ? cell->length() : 0;
        if (!first && length > 0) first = cell->shape();
        if (length == 0 || (!leaf.type->tensor_shape && length != (*first)[0]))
          field.content = Content::List;
      }
    }
    field.shape = first.value_or(field.shape);
    if (field.content == Content::List) field.shape[0] = 0;
    if (has_nulls && !is_floating(field.dtype)) field.dtype = DType::Float64;
    return field;
  }

  /// Hugging Face's class labels. Throws if the files differ in them.
  std::map<std::string, std::vector<std::string>> value_names() const {
    auto names = value_names_in(*groups.files()[0]);
    for (const auto& file : groups.files()) {
      if (value_names_in(*file) != names)
        fail("{} and {} number their classes differently; open each, and concatenate them",
             groups.files()[0]->name, file->name);
    }
    return names;
  }

  std::map<std::string, std::vector<std::string>> value_names_in(const TableFile& file) const {
    const auto json =
        nlohmann::json::parse(metadata_value(file.schema.metadata, "huggingface"), nullptr, false);
    std::map<std::string, std::vector<std::string>> found;
    for (const Leaf& leaf : leaves[0]) {
      const auto path = nlohmann::json::json_pointer("/info/features") / leaf.name / "names";
      if (json.is_object() && json.contains(path) && json[path].is_array() &&
          std::ranges::all_of(json[path], &nlohmann::json::is_string)) {
        found[leaf.name] = json[path];
      }
    }
    return found;
  }
};

class TableSource final : public BlobSource {
 public:
  TableSource(Schema schema, std::unique_ptr<const Table> table, std::vector<BlobPtr> blobs,
              const Opening& opening)
      : BlobSource(std::move(schema), std::move(blobs)),
        table_(std::move(table)),
        opening_{opening.files.anchored()} {
    for (std::size_t field = 0; field < this->schema().fields.size(); ++field)
      starts_.push_back(starts_of(field));
  }

  void read(std::span<const std::int64_t> indices, RowSink& sink,
            const std::stop_token& stop) const override {
    const auto& fields = schema().fields;
    std::vector<std::size_t> wanted;
    wanted.reserve(fields.size());
    for (std::size_t field = 0; field < fields.size(); ++field) {
      if (sink.wants(field) && starts_[field].empty() && !is_kept_text(field))
        wanted.push_back(field);
    }
    std::vector<detail::Chain::Place> places(indices.size());
    std::ranges::transform(indices, places.begin(),
                           [&](auto index) { return table_->groups.rows().find(index); });
    std::vector<const std::byte*> values(indices.size());
    for (std::size_t field = 0; field < fields.size(); ++field) {
      if (sink.wants(field) && is_kept_text(field)) put_texts(field, places, sink);
      if (starts_[field].empty() || !sink.wants(field)) continue;
      const auto bytes = fields[field].bytes();
      std::ranges::transform(places, values.begin(), [&](auto place) {
        return starts_[field][place.part] + place.index * bytes;
      });
      sink.put_all(field, values);
    }
    if (wanted.empty()) return;
    std::shared_ptr<RowGroups::Group> hold;
    read_rows(indices, stop, [&](std::size_t row, Peek& /*peek*/) {
      const auto [part, within] = places[row];
      auto& group = table_->groups.group(part, hold);
      for (const auto field : wanted) {
        const Leaf& leaf = table_->leaves[group.file][field];
        const auto cell = leaf.cell(group, within);
        try {
          put(cell, *leaf.type, field, row, sink);
        } catch (const Interruption&) {
          throw;
        } catch (const Error& error) {
          fail("in the column '{}', {}", leaf.name, error.what());
        }
      }
    });
  }

 private:
  bool is_kept_text(std::size_t field) const {
    return table_->groups.keeps_all() && schema().fields[field].content == Content::Text;
  }

  /// In steps, so that the misses of the cache overlap.
  void put_texts(std::size_t field, std::span<const detail::Chain::Place> places,
                 RowSink& sink) const {
    std::shared_ptr<RowGroups::Group> hold;
    std::vector<std::optional<Cell>> cells(places.size());
    for (std::size_t row = 0; row < places.size(); ++row) {
      auto& group = table_->groups.group(places[row].part, hold);
      if (const auto& cell = cells[row] =
              table_->leaves[group.file][field].cell(group, places[row].index))
        cell->prefetch_text();
    }
    std::vector<std::string_view> texts(places.size());
    for (std::size_t row = 0; row < places.size(); ++row) {
      if (const auto& cell = cells[row]) __builtin_prefetch((texts[row] = cell->text()).data());
    }
    for (std::size_t row = 0; row < places.size(); ++row)
      sink.put_string(field, row, schema().fields[field], texts[row]);
  }

  /// Where the field's values start in each group, if all groups are kept and have them end to end.
  std::vector<const std::byte*> starts_of(std::size_t field) const {
    const Field& kind = schema().fields[field];
    const RowGroups& groups = table_->groups;
    std::vector<const std::byte*> starts;
    for (std::size_t part = 0;
         groups.keeps_all() && !is_ragged(kind.content) && part < groups.rows().parts(); ++part) {
      std::shared_ptr<RowGroups::Group> hold;
      auto& group = groups.group(part, hold);
      const Leaf& leaf = table_->leaves[group.file][field];
      // The rows of a list all have one length here, so with one in place, all are.
      const auto cell = leaf.members.empty() && leaf.type->element().dtype == kind.dtype
                            ? leaf.cell(group, 0)
                            : std::nullopt;
      if (starts.emplace_back(cell ? cell->in_place(kind.shape) : nullptr) == nullptr) return {};
    }
    return starts;
  }

  void put(const std::optional<Cell>& cell, const Type& type, std::size_t field, std::size_t row,
           RowSink& sink) const {
    const Field& kind = schema().fields[field];
    if (is_string(kind.content)) {
      const auto [text, is_content] = cell ? cell->file() : std::pair(std::string_view(), true);
      return is_content ? sink.put_string(field, row, kind, text)
                        : sink.put_string(field, row, kind, file_named_in(opening_, text));
    }
    const bool is_plain = cell && type.element().dtype == kind.dtype;
    if (const std::byte* data =
            is_plain && kind.content != Content::List ? cell->in_place(kind.shape) : nullptr)
      return sink.put(field, row, data);
    if (kind.shape.rank() == 0) {
      alignas(double) std::array<std::byte, sizeof(double)> scalar{};
      cell ? cell->copy_to(scalar.data(), {}, kind.dtype)
           : copy_missing(scalar.data(), kind.dtype, kind.content);
      return sink.put(field, row, scalar.data());
    }
    // An empty list says nothing of the lists that it would hold.
    const bool is_empty = !cell || cell->length() == 0;
    const Tensor values = empty(
        is_empty ? kind.shape.part(1, kind.shape.rank()).batched(0) : cell->shape(), kind.dtype);
    if (const std::byte* data = is_plain && !is_empty ? cell->in_place(values.shape()) : nullptr) {
      std::copy_n(data, values.bytes().size(), values.bytes().begin());
    } else if (!is_empty) {
      cell->copy_to(values.bytes().data(), values.shape(), kind.dtype);
    }
    sink.put_tensor(field, row, kind, values);
  }

  std::string fingerprint() const override {
    if (!blobs_.empty()) return BlobSource::fingerprint();
    return values_fingerprint(
        Dataset(std::shared_ptr<const Source>(std::shared_ptr<void>(), this)));
  }

  std::unique_ptr<const Table> table_;
  Opening opening_;
  std::vector<std::vector<const std::byte*>> starts_;
};

}  // namespace

Dataset table_dataset(std::vector<std::unique_ptr<TableFile>> files, std::vector<BlobPtr> blobs,
                      const Opening& opening) {
  std::unique_ptr<Table> table(new Table{RowGroups(std::move(files))});
  table->choose(opening);
  const RowGroups& groups = table->groups;
  const auto count = std::ssize(table->leaves[0]);
  for_each_in_parallel(
      groups.keeps_all() ? count * static_cast<std::int64_t>(groups.rows().parts()) : 0,
      [&](std::int64_t i) {
        std::shared_ptr<RowGroups::Group> hold;
        auto& group = groups.group(i / count, hold);
        group.column(table->leaves[group.file][i % count].column);
      });
  Schema schema{.size = groups.rows().size(),
                .fields = std::vector<Field>(count),
                .blocks = groups.blocks(),
                .value_names = table->value_names()};
  for_each_in_parallel(count, [&](std::int64_t i) { schema.fields[i] = table->field(i); });
  return Dataset(std::make_shared<TableSource>(std::move(schema), std::move(table),
                                               std::move(blobs), opening));
}

}  // namespace stoker::arrow
