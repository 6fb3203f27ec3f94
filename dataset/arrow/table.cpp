#include <stoker/dataset/arrow/table.h>
#include <stoker/dataset/arrow/table_columns.h>
#include <stoker/dataset/formats/blob_source.h>
#include <stoker/dataset/internal/sampling.h>
#include <stoker/dataset/tables/role_source.h>
#include <stoker/dataset/tables/values.h>
#include <stoker/device/internal/fail.h>
#include <stoker/tensor/creation.h>

namespace stoker::arrow {
namespace {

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
