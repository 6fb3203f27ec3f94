#include <stoker/dataset/formats/classes.h>
#include <stoker/dataset/storage/location.h>
#include <stoker/dataset/storage/patience.h>
#include <stoker/dataset/tables/role_source.h>
#include <stoker/dataset/tables/values.h>
#include <stoker/device/internal/fail.h>

#include <cmath>

namespace stoker {
namespace {

class RoleSource final : public Source {
 public:
  RoleSource(Schema schema, Dataset stored, std::vector<Role> roles, Opening opening,
             bool counts_classes)
      : Source(std::move(schema)),
        stored_(std::move(stored)),
        roles_(std::move(roles)),
        opening_(std::move(opening)),
        by_column_(stored_.fields().size()),
        classes_(this->schema().classes, {}, ""),
        counts_classes_(counts_classes) {
    for (std::size_t i = 0; i < roles_.size(); ++i) by_column_[roles_[i].stored].push_back(i);
  }

  void read(std::span<const std::int64_t> indices, RowSink& sink,
            const std::stop_token& stop) const override {
    const Patience patience(stop);
    // Row by row, so that all before a bad one are whole.
    const bool can_fail =
        std::ranges::any_of(roles_, [](const Role& role) { return role.use != RoleUse::AsItIs; });
    for (std::size_t first = 0; first < indices.size() && !stop.stop_requested();
         first += can_fail ? 1 : indices.size()) {
      Relay relay(*this, sink, first);
      try {
        stored_.source().read(can_fail ? indices.subspan(first, 1) : indices, relay, stop);
      } catch (...) {
        if (!can_fail) throw;
        rethrow_for_sample(indices[first], name(indices[first]));
      }
    }
  }

  std::string name(std::int64_t index) const override {
    const auto role = std::ranges::find(roles_, RoleUse::FilePath, &Role::use);
    std::string path = stored_.name(index);
    if (role == roles_.end()) return path;
    try {
      read_cells(stored_, {role->stored}, {&index, 1},
                 [&](auto, auto, const CellValue& value) { path = value.text; });
    } catch (const SampleError&) {
      return path;  // This is asked for in order to report that very error.
    }
    return path;
  }
  std::string fingerprint() const override { return stored_.fingerprint(); }
  void for_each_file(const FileVisitor& visit) const override {
    stored_.source().for_each_file(visit);
  }

 private:
  class Relay final : public RowSink {
   public:
    Relay(const RoleSource& source, RowSink& outer, std::size_t first_row)
        : source_(source), outer_(outer), first_row_(first_row) {}

    bool wants(std::size_t column) const override {
      return std::ranges::any_of(source_.by_column_[column],
                                 [&](auto field) { return outer_.wants(field); });
    }
    void put(std::size_t column, std::size_t row, const std::byte* value) override {
      for_each_role(column, [&](std::size_t field, const Role& role) {
        if (role.use != RoleUse::Class) return outer_.put(field, first_row_ + row, value);
        const DType dtype = source_.stored_.fields()[column].dtype;
        const double number = number_at(value, dtype);
        if (std::isnan(number)) return put_class(field, row, -1);
        put_class(field, row,
                  source_.counts_classes_ ? static_cast<std::int64_t>(number)
                                          : source_.classes_.of(number_name(number, dtype), "it"));
      });
    }
    void put_tensor(std::size_t column, std::size_t row, const Field& /*expected*/,
                    const Tensor& value) override {
      for_each_role(column, [&](std::size_t field, const Role& role) {
        outer_.put_tensor(field, first_row_ + row, role.field, value);
      });
    }
    void put_string(std::size_t column, std::size_t row, const Field& /*expected*/,
                    std::string_view value) override {
      for_each_role(column, [&](std::size_t field, const Role& role) {
        if (role.use == RoleUse::AsItIs)
          return outer_.put_string(field, first_row_ + row, role.field, value);
        if (role.use == RoleUse::Class && value.empty()) return put_class(field, row, -1);
        if (role.use == RoleUse::Class)
          return put_class(field, row, source_.classes_.of(std::string(value), "it"));
        const std::string file = role.use == RoleUse::FilePath || value.empty()
                                     ? file_for(role, source_.opening_, value)
                                     : "";
        const auto bytes = bytes_of(role.use == RoleUse::FilePath ? file : value);
        std::ranges::copy(bytes, outer_.room_for_file(field, first_row_ + row, std::ssize(bytes)));
      });
    }
    std::byte* room_for_file(std::size_t column, std::size_t row, std::int64_t bytes) override {
      return outer_.room_for_file(source_.by_column_[column].at(0), first_row_ + row, bytes);
    }

   private:
    template <class Visit>
    void for_each_role(std::size_t column, const Visit& visit) {
      for (const auto field : source_.by_column_[column]) {
        if (outer_.wants(field)) visit(field, source_.roles_[field]);
      }
    }
    void put_class(std::size_t field, std::size_t row, std::int64_t number) {
      outer_.put(field, first_row_ + row, reinterpret_cast<const std::byte*>(&number));
    }

    const RoleSource& source_;
    RowSink& outer_;
    std::size_t first_row_;
  };

  Dataset stored_;
  std::vector<Role> roles_;
  Opening opening_;
  std::vector<std::vector<std::size_t>> by_column_;
  ClassNumbers classes_;
  bool counts_classes_;
};

}  // namespace

std::string location_in(const Opening& opening, std::string path) {
  std::ranges::replace(path, '\\', '/');  // As Windows writes them.
  return beside(opening.files.location(0), path);
}

std::string file_for(const Role& role, const Opening& opening, std::string_view value) {
  if (value.empty()) fail("its {} is missing", role.field.name);
  return role.use == RoleUse::FileBytes ? std::string(value)
                                        : file_named_in(opening, role.folder + std::string(value));
}

std::string file_named_in(const Opening& opening, std::string_view path) {
  return opening.files.storage->open(location_in(opening, std::string(path)))->whole();
}

Dataset in_roles(Schema schema, const Dataset& stored, std::vector<Role> roles, Opening opening,
                 bool counts_classes) {
  return Dataset(std::make_shared<RoleSource>(std::move(schema), stored, std::move(roles),
                                              std::move(opening), counts_classes));
}

}  // namespace stoker
