#include <stoker/dataset/arrow/table_columns.h>
#include <stoker/dataset/tables/columns.h>
#include <stoker/device/internal/fail.h>

#include <nlohmann/json.hpp>

#include <format>

namespace stoker::arrow {
namespace {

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

}  // namespace

void Table::choose(const Opening& opening) {
  types.reserve(groups.files().size());
  for (const auto& file : groups.files()) types.emplace_back(file->schema);
  const auto all = leaves_of(types[0]);
  std::vector<OfferedColumn> offered;
  for (const Leaf& leaf : all) {
    const bool is_held =
        leaf.type->is_numeric() || leaf.type->holds_text() || leaf.type->holds_files();
    // The latter is how pandas passes on its row labels.
    offered.push_back(
        {leaf.name, is_held ? "" : leaf.type->describe(), leaf.name.starts_with("__index_level_")});
  }
  const auto chosen = choose_columns(offered, opening);
  for (std::size_t file = 0; file < types.size(); ++file) {
    const auto own = leaves_of(types[file]);
    std::vector<std::string> names(own.size());
    std::ranges::transform(own, names.begin(), &Leaf::name);
    if (own.size() > all.size() && opening.options.table.columns.empty()) {
      opening.options.tell(std::format(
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

Field Table::declared(std::size_t number) const {
  std::optional<Field> joint;
  for (std::size_t file = 0; file < leaves.size(); ++file) {
    const auto& [name, column, top, members, type] = leaves[file][number];
    if (type->format == "n") continue;
    Field field =
        Field::string(leaves[0][number].name, type->holds_text() ? Content::Text : Content::Bytes);
    if (type->is_numeric())
      field = {field.name,
               type->element().dtype,
               {},
               type->kind == Type::Kind::List ? Content::Numbers : type->element().content};
    for (const Type* level = type; level->kind == Type::Kind::List; level = level->children.data())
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

Field Table::field(std::size_t number) const {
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
      const bool has_items = cell && cell->length() > 0;
      if (has_items && !first) {
        first = cell->shape();
      } else if (!has_items ||
                 (first && !leaf.type->tensor_shape && cell->length() != (*first)[0])) {
        field.content = Content::List;
      }
    }
  }
  field.shape = first.value_or(field.shape);
  if (field.content == Content::List) field.shape[0] = 0;
  if (has_nulls && !is_floating(field.dtype)) field.dtype = DType::Float64;
  return field;
}

std::map<std::string, std::vector<std::string>> Table::value_names() const {
  auto names = value_names_in(*groups.files()[0]);
  for (const auto& file : groups.files()) {
    if (value_names_in(*file) != names)
      fail("{} and {} number their classes differently; open each, and concatenate them",
           groups.files()[0]->name, file->name);
  }
  return names;
}

std::map<std::string, std::vector<std::string>> Table::value_names_in(const TableFile& file) const {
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

}  // namespace stoker::arrow
