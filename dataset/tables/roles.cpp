#include <stoker/dataset/codecs/decoder.h>
#include <stoker/dataset/formats/classes.h>
#include <stoker/dataset/formats/formats.h>
#include <stoker/dataset/formats/image_source.h>
#include <stoker/dataset/internal/text.h>
#include <stoker/dataset/storage/location.h>
#include <stoker/dataset/tables/columns.h>
#include <stoker/dataset/tables/gaps.h>
#include <stoker/dataset/tables/role_source.h>
#include <stoker/dataset/tables/roles.h>
#include <stoker/dataset/tables/values.h>
#include <stoker/device/internal/fail.h>

#include <format>
#include <set>

namespace stoker {
namespace {

/// Decides the roles.
class Casting {
 public:
  Casting(const Dataset& stored, const Opening& opening)
      : stored_(stored),
        opening_(opening),
        options_(opening.options.table),
        names_(names_of(stored.fields())),
        schema_(stored.source().schema()) {}

  Dataset run() && {
    name_fields();
    for (Role& role : roles_) {
      if (role.field.name == "image" || role.field.name == "mask")
        cast_as_files(role, !options_.columns.empty());
    }
    for (Role& role : roles_) {
      if (options_.columns.empty() && role_named("image") == nullptr && role.field.name != "mask" &&
          cast_as_files(role, false)) {
        role.field = ImageOptions().field();
      }
    }
    const Role* image = role_named("image");
    if (image != nullptr && image->field.varies()) choose_label();
    if (Role* label = role_named("label"))
      cast_label(*label, image != nullptr && image->field.varies());

    schema_.fields.clear();
    std::set<std::string> taken;
    for (const Role& role : roles_) {
      if (!taken.insert(role.field.name).second)
        fail("two columns of {} are to be the field '{}'", opening_.name(), role.field.name);
      if (role.field.varies() && role.field.name != "image" && role.field.name != "mask")
        fail("image files must be the field image or mask, and not '{}'", role.field.name);
      schema_.fields.push_back(role.field);
    }
    if (schema_.fields == stored_.fields() && std::ranges::is_sorted(roles_, {}, &Role::stored) &&
        std::ranges::count(roles_, RoleUse::AsItIs, &Role::use) == std::ssize(roles_)) {
      return stored_.with_classes(schema_.classes);
    }
    return in_roles(std::move(schema_), stored_, std::move(roles_),
                    Opening{opening_.files.anchored()}, counts_classes_);
  }

 private:
  Role* role_named(std::string_view name) {
    const auto found = std::ranges::find(
        roles_, name, [](const Role& role) -> std::string_view { return role.field.name; });
    return found != roles_.end() ? &*found : nullptr;
  }

  void name_fields() {
    for (const auto& [field, column] : options_.columns) {
      const auto number = find_column(names_, column, opening_.name());
      roles_.push_back({number, stored_.fields()[number]});
      roles_.back().field.name = field;
      if (schema_.value_names.contains(names_[number]))
        schema_.value_names[field] = schema_.value_names[names_[number]];
    }
    for (std::size_t i = 0; options_.columns.empty() && i < names_.size(); ++i)
      roles_.push_back({i, stored_.fields()[i]});
    // Formats that have a choice of columns have left these out already.
    std::erase_if(roles_, [&](const Role& role) {
      return std::ranges::count(options_.drop, names_[role.stored]) > 0;
    });
  }

  std::vector<std::string> first_values(const Role& role) const {
    constexpr std::size_t enough = 4;
    std::vector<std::string> values;
    for (std::int64_t i = 0; i < std::min(stored_.size(), 64L) && values.size() < enough; ++i) {
      try {
        read_cells(stored_, {role.stored}, {&i, 1}, [&](auto, auto, const CellValue& value) {
          if (!value.text.empty()) values.emplace_back(value.text);
        });
      } catch (const SampleError&) {
        continue;  // It is the loader's to raise or skip.
      }
    }
    return values;
  }

  /// Beside the table, or in a folder there that is named "images" or after the table.
  bool finds_folder(Role& role, const std::vector<std::string>& paths) const {
    const std::string table = file_name_of(opening_.files.location(0));
    const std::string stem = table.substr(0, table.find('.'));
    for (const auto& folder :
         {std::string(), stem + '/', stem + "_images/", std::string("images/"),
          split_within(stem) + '/', split_within(stem) + "_images/", role.field.name + "s/"}) {
      for (const auto& path : paths) {
        if (path.contains("://") ||
            (path.starts_with('/') && is_remote(opening_.files.location(0))))
          return false;
        if (folder == "/") break;
        role.folder = folder;
        if (opening_.files.storage->has(location_in(opening_, folder + path))) return true;
      }
    }
    role.folder.clear();
    return false;
  }

  bool cast_as_files(Role& role, bool is_asked) const {
    if (!is_string(role.field.content)) return false;
    const auto values = first_values(role);
    const bool has_paths = role.field.content == Content::Text;
    const bool fits = std::ranges::any_of(values, [&](const std::string& value) {
      return has_paths ? image::is_image_extension(extension_of(value))
                       : image::looks_like_image(bytes_of(value));
    });
    const bool is_found = fits && (!has_paths || finds_folder(role, values));
    if (fits && !is_found && !is_asked) {
      opening_.options.tell(
          std::format("{}: the column '{}' stays text, as {} is not beside the table",
                      opening_.name(), role.field.name, without_credentials(values[0])));
    }
    if (!is_found && !is_asked) return false;
    role.use = has_paths ? RoleUse::FilePath : RoleUse::FileBytes;
    role.field = role.field.name != "mask"
                     ? ImageOptions().field()
                     : first_mask_field(
                           std::max(std::ssize(values), 1L),
                           [&](std::int64_t i) {
                             return file_for(role, opening_, values.empty() ? "" : values[i]);
                           },
                           [](std::int64_t) { return ""; });
    return true;
  }

  /// Stops at `most`.
  std::set<std::string> distinct_values(const Role& role, std::size_t most) const {
    std::set<std::string> found;
    scan_cells(stored_, {role.stored}, [&](auto, auto, const CellValue& value) {
      if (value.is_missing() || found.size() >= most) return;
      found.insert(value.numbers.empty() ? std::string(value.text)
                                         : number_name(value.numbers[0], role.field.dtype));
    });
    return found;
  }

  static bool could_be_label(const Role& role) {
    return role.field.content == Content::Text ||
           (role.field.content == Content::Numbers && role.field.shape.rank() == 0);
  }

  void choose_label() {
    Role* chosen = nullptr;
    if (!options_.label.empty()) {
      const auto number = match_column(names_, options_.label);
      if (!number) return;
      Field field = stored_.fields()[*number];
      field.name = "label";
      std::erase_if(roles_, [&](const Role& role) {
        return role.stored == *number || role.field.name == "label";
      });
      chosen = &roles_.emplace_back(Role{*number, field});
    }
    if (chosen == nullptr && (role_named("label") != nullptr || !options_.columns.empty())) return;
    for (const char* word :
         {"label", "labels", "class", "target", "category", "finelabel", "classname"}) {
      for (Role& role : roles_) {
        const std::string key = column_key(role.field.name);
        if (chosen == nullptr && could_be_label(role) && key.substr(key.rfind('/') + 1) == word)
          chosen = &role;
      }
    }
    if (chosen == nullptr && roles_.size() == 2 &&
        std::ranges::count(roles_, RoleUse::AsItIs, &Role::use) == 1) {
      // The only other column holds classes if its values come again, as captions and ids do not.
      Role& other = *std::ranges::find(roles_, RoleUse::AsItIs, &Role::use);
      const auto most = static_cast<std::size_t>(std::min(stored_.size() / 2, most_classes));
      if (could_be_label(other) && !is_floating(other.field.dtype) &&
          distinct_values(other, most + 1).size() <= most)
        chosen = &other;
    }
    if (chosen != nullptr) chosen->field.name = "label";
  }

  void cast_label(Role& role, bool has_images) {
    const std::string& column = names_[role.stored];
    if (!could_be_label(role) || (column == "label" && !schema_.classes.empty())) return;
    const bool is_text = role.field.content == Content::Text;
    const bool has_names = schema_.value_names.contains(column);
    // A table's fields are its columns.
    if (!has_names && !has_images && column == "label" && opening_.options.classes.empty()) return;
    if (has_names) {
      schema_.classes = schema_.value_names.at(column);
    } else if (is_text || role.field.dtype == DType::Bool) {
      auto classes = opening_.known_classes();
      const auto found =
          classes.empty() ? distinct_values(role, most_classes) : std::set<std::string>();
      schema_.classes =
          ClassNumbers(std::move(classes), {found.begin(), found.end()}, opening_.name()).names();
      counts_classes_ = false;
    } else if (schema_.classes = opening_.known_classes(); !schema_.classes.empty()) {
      counts_classes_ = !std::ranges::all_of(
          schema_.classes, [](const auto& name) { return whole_number(name).has_value(); });
    } else if (!has_images || !number_classes(role)) {
      return;
    }
    if (is_text || !counts_classes_ || role.field.dtype != DType::Int64) role.use = RoleUse::Class;
    role.field = {"label", DType::Int64, {}};
  }

  /// Up to the highest, if all are whole numbers that could count classes.
  bool number_classes(const Role& role) {
    std::int64_t highest = -1;
    for (const auto& name : distinct_values(role, most_classes + 1))
      highest = std::max(highest, whole_number(name).value_or(most_classes));
    for (std::int64_t i = 0; i <= highest && highest < most_classes; ++i)
      schema_.classes.push_back(std::to_string(i));
    return !schema_.classes.empty();
  }

  const Dataset& stored_;
  const Opening& opening_;
  const TableOptions& options_;
  std::vector<std::string> names_;
  Schema schema_;
  std::vector<Role> roles_;
  bool counts_classes_ = true;
};

}  // namespace

Dataset with_roles(const Dataset& stored, const Opening& opening) {
  if (stored.size() == 0) fail("{} has no rows", opening.name());
  return Casting(with_gaps(stored, opening.options.table.missing), opening).run();
}

}  // namespace stoker
