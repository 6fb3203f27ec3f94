#include "model_data.h"

#include <stoker/dataset/in_memory.h>
#include <stoker/dataset/split.h>
#include <stoker/dataset/tables/columns.h>
#include <stoker/dataset/tables/values.h>
#include <stoker/device/internal/fail.h>

#include "terminal.h"

#include <cmath>
#include <format>

namespace stoker::cli {
namespace {

bool could_be_picture(const Field& field) {
  constexpr std::int64_t least_side = 8;
  const Shape& shape = field.shape;
  if (field.content != Content::Numbers || shape.rank() < 2 || shape.rank() > 3) return false;
  if (column_key(field.name).starts_with("image")) return true;
  const auto sides = std::ranges::count_if(shape, [](auto size) { return size >= least_side; });
  return sides == 2 &&
         (shape.rank() == 2 ? field.dtype == DType::UInt8 : std::min(shape[0], shape[2]) <= 4);
}

/// None if they are not all whole numbers that could count classes.
std::optional<Dataset> as_labels(const Dataset& dataset, const Field& field,
                                 std::vector<std::string> classes) {
  if (field.content != Content::Numbers || field.shape.count() != 1) return std::nullopt;
  std::vector<std::int64_t> labels;
  scan_cells(dataset, {dataset.field_number(field.name)}, [&](auto, auto, const CellValue& value) {
    const double number = value.numbers[0];
    labels.push_back(number >= 0 && number < 1e5 && number == std::floor(number)
                         ? static_cast<std::int64_t>(number)
                         : -1);
  });
  const auto [lowest, highest] = std::ranges::minmax(labels);
  if (lowest < 0) return std::nullopt;
  for (std::int64_t i = classes.empty() ? 0 : highest + 1; i <= highest; ++i)
    classes.push_back(std::to_string(i));
  return from_tensors({{"label", Tensor::from(labels)}}, std::move(classes));
}

/// Only the columns that it needs, so that no other can be in the way.
OpenOptions for_encoding(OpenOptions options, const TableEncoding& encoding, bool with_target) {
  const bool is_chosen = !options.table.columns.empty();
  const auto need = [&](const std::string& column, bool is_text) {
    if (!is_chosen) options.table.columns.emplace_back(column);
    if (!is_chosen && is_text) options.table.text.push_back(column);
  };
  for (const ColumnEncoding& column : encoding.columns) {
    if (column.width() > 0)
      need(column.column, column.is_text && column.kind == ColumnEncoding::Kind::Category);
  }
  if (with_target) need(encoding.target.column, encoding.target.is_text);
  return options;
}

}  // namespace

bool holds_images(const Dataset& dataset) {
  return dataset.has_field("image") && dataset.field("image").shape.rank() == 3 &&
         !is_ragged(dataset.field("image").content);
}

Dataset as_pictures(const Dataset& dataset, const OpenOptions& options) {
  auto fields = dataset.fields();
  if (std::ranges::any_of(fields, &Field::varies) ||
      (holds_images(dataset) && !dataset.classes().empty()) ||
      std::ranges::count_if(fields, could_be_picture) != 1)
    return dataset;
  const Field picture = *std::ranges::find_if(fields, could_be_picture);
  const std::string& wanted = options.table.label;
  std::erase_if(fields, [&](const Field& field) {
    return field == picture || field.name == "index" ||
           (!wanted.empty() && column_key(field.name) != column_key(wanted));
  });
  const auto labels =
      fields.size() == 1 ? as_labels(dataset, fields[0], options.classes) : std::nullopt;
  if (!fields.empty() && !labels) return dataset;
  const Dataset images =
      map(keep_fields(dataset, {picture.name}), [name = picture.name](const Record& record) {
        const Tensor& values = record[name];
        const bool has_channels_last =
            values.rank() == 3 && values.size(2) <= 4 && values.size(0) > 4;
        const Tensor planes = values.rank() == 2  ? values.unsqueeze(0)
                              : has_channels_last ? values.permute({2, 0, 1})
                                                  : values;
        return Record{{"image", planes.dtype() == DType::UInt8 || planes.dtype() == DType::UInt16
                                    ? planes
                                    : planes.to(DType::Float32)}};
      });
  return labels ? zip(images, *labels) : images;
}

Dataset with_labels_only(const Dataset& images, const OpenOptions& options) {
  if (images.classes().empty()) return images;
  const auto labels = read_labels(images);
  std::vector<std::int64_t> kept;
  for (std::int64_t i = 0; i < images.size(); ++i) {
    if (labels[i] >= 0) kept.push_back(i);
  }
  if (std::ssize(kept) == images.size()) return images;
  if (kept.empty()) fail("no image has a label");
  options.tell(std::format("Left out the images with no label: {} of {}",
                           grouped(images.size() - std::ssize(kept)), grouped(images.size())));
  return select(images, std::move(kept));
}

TableTarget::Rows rows_with_target(const Dataset& table, const TableTarget& target,
                                   const OpenOptions& options) {
  auto rows = target.rows_of(table);
  if (const auto gone = table.size() - std::ssize(rows.indices); gone > 0) {
    options.tell(std::format("Left out the rows with no {}: {} of {}", target.column, grouped(gone),
                             grouped(table.size())));
  }
  return rows;
}

Dataset open_for_run(const std::string& data, OpenOptions options, const Run& run,
                     bool with_labels) {
  options = run.opening(std::move(options));
  if (run.vocabulary) {
    Dataset windows = open(data, options);
    if (windows.source().schema().tokens_are_text != run.vocabulary->is_text)
      fail("{} is {}text, unlike the data that the model learnt from", data,
           run.vocabulary->is_text ? "no " : "");
    return windows;
  }
  if (run.table) {
    const Dataset table = open(data, for_encoding(options, *run.table, with_labels));
    return run.table->apply(
        with_labels ? select(table, rows_with_target(table, run.table->target, options).indices)
                    : table,
        with_labels);
  }
  if (!with_labels) options.classes.clear();
  const Dataset all = as_pictures(open(data, options), options);
  if (!holds_images(all))
    fail("{} has no images; it has: {}", data,
         listed(all.fields(), [](const Field& field) { return to_string(field); }));
  if (!with_labels || !all.has_field("label")) return keep_fields(all, {"image"});
  return with_labels_only(keep_fields(all, {"image", "label"}), options);
}

bool has_target(const std::string& data, OpenOptions options, const Run& run) {
  if (run.vocabulary) return true;
  options = run.opening(std::move(options));
  const Dataset dataset = open(data, options);
  const auto column =
      match_column(names_of(dataset.fields()), run.table ? run.table->target.column : "label");
  if (!run.table && !holds_images(dataset)) return as_pictures(dataset, options).has_field("label");
  bool has_any = false;
  // Hugging Face fills the column with -1.
  const bool are_classes = !dataset.classes().empty();
  if (column)
    scan_cells(
        dataset, {*column},
        [&](auto, auto, const CellValue& value) {
          has_any |= !value.is_missing() &&
                     !(are_classes && !value.numbers.empty() && value.numbers[0] < 0);
        },
        1000);
  return has_any;
}

}  // namespace stoker::cli
