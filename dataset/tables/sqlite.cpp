#include <stoker/dataset/combinators.h>
#include <stoker/dataset/formats/documents.h>
#include <stoker/dataset/formats/formats.h>
#include <stoker/dataset/internal/text.h>
#include <stoker/dataset/tables/columns.h>
#include <stoker/dataset/tables/typing.h>
#include <stoker/device/internal/fail.h>
#include <stoker/device/resources.h>

#include <sqlite3.h>

#include <format>

namespace stoker {
namespace {

class Database {
 public:
  explicit Database(const Opening& opening) : name_(opening.name()) {
    if (opening.files.size() > 1) fail("{} is one of several SQLite files; give one", name_);
    const BlobPtr blob = opening.files.open_all()[0];
    const bool is_in_place = !blob->identity().path.empty() && !blob->identity().is_unpacked;
    sqlite3* opened = nullptr;
    const int status =
        sqlite3_open_v2(is_in_place ? blob->identity().path.c_str() : ":memory:", &opened,
                        SQLITE_OPEN_READONLY, nullptr);
    handle_.reset(opened);
    require(status == SQLITE_OK);
    sqlite3_busy_timeout(opened, 10'000);
    sqlite3_db_config(opened, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, nullptr);
    // With no log beside it, a database in WAL mode is whole, but opens only in a writable folder.
    const bool lacks_log = blob->head(19).ends_with('\2') &&
                           !exists(std::filesystem::path(blob->identity().path) += "-wal");
    if (is_in_place && !lacks_log) return;
    image_ = blob->whole();
    if (lacks_log) image_.replace(18, 2, "\1\1");
    require(sqlite3_deserialize(opened, "main", reinterpret_cast<unsigned char*>(image_.data()),
                                std::ssize(image_), std::ssize(image_),
                                SQLITE_DESERIALIZE_READONLY) == SQLITE_OK);
  }

  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  Statement prepare(const std::string& query) const {
    sqlite3_stmt* statement = nullptr;
    require(sqlite3_prepare_v2(handle_.get(), query.c_str(), -1, &statement, nullptr) == SQLITE_OK);
    return {statement, sqlite3_finalize};
  }

  bool step(const Statement& statement) const {
    detail::check_interrupt();
    const int status = sqlite3_step(statement.get());
    require(status == SQLITE_ROW || status == SQLITE_DONE);
    return status == SQLITE_ROW;
  }

  static std::string_view cell(const Statement& statement, int column) {
    const bool is_blob = sqlite3_column_type(statement.get(), column) == SQLITE_BLOB;
    const void* data = is_blob ? sqlite3_column_blob(statement.get(), column)
                               : sqlite3_column_text(statement.get(), column);
    return {static_cast<const char*>(data),
            static_cast<std::size_t>(sqlite3_column_bytes(statement.get(), column))};
  }

  std::vector<std::string> tables() const {
    const auto query = prepare(
        "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'sqlite_*' ORDER BY "
        "name");
    std::vector<std::string> names;
    while (step(query)) names.emplace_back(cell(query, 0));
    return names;
  }

 private:
  void require(bool succeeded) const {
    if (!succeeded) fail("cannot read {}: {}", name_, sqlite3_errmsg(handle_.get()));
  }

  std::string name_;
  std::string image_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_{nullptr, sqlite3_close};
};

std::string sql_name(const std::string& name) {
  const std::unique_ptr<char, void (*)(void*)> text(sqlite3_mprintf("\"%w\"", name.c_str()),
                                                    sqlite3_free);
  return text.get();
}

std::string choose_table(const Database& database, const Opening& opening) {
  const auto tables = database.tables();
  const std::string wanted = lower_case(opening.options.table.table);
  for (const auto& name : tables) {
    if (!wanted.empty()               ? lower_case(name) == wanted
        : opening.inner_split.empty() ? tables.size() == 1
                                      : split_named(lower_case(name)) == opening.inner_split)
      return name;
  }
  if (tables.empty()) fail("{} has no tables", opening.name());
  fail("{} has the tables {}; choose one with --table", opening.name(), listed(tables));
}

/// Values have types of their own in SQLite, so a column's follows from them.
std::vector<CellColumn> read_columns(const Database& database, const std::string& table,
                                     const std::vector<std::string>& names,
                                     const std::string& origin) {
  using Known = CellColumn::Known;
  // An index that covers the columns would give the rows in another order.
  const auto query = database.prepare(
      std::format("SELECT {} FROM {} NOT INDEXED", listed(names, sql_name), sql_name(table)));
  std::vector<CellColumn> columns(names.size());
  std::vector<unsigned> kinds(names.size());
  std::int64_t room = memory_budget() / 2;
  while (database.step(query)) {
    for (int i = 0; i < std::ssize(names); ++i) {
      const int kind = sqlite3_column_type(query.get(), i);
      kinds[i] |= 1U << kind;
      columns[i].cells.push_back(kind == SQLITE_FLOAT
                                     ? plain_number(sqlite3_column_double(query.get(), i))
                                     : Database::cell(query, i));
      room -= 8 + std::ssize(columns[i].cells[columns[i].cells.size() - 1]);
    }
    if (room < 0)
      fail("{} is read into memory, and takes more than half of this machine's", origin);
  }
  for (int i = 0; i < std::ssize(names); ++i) {
    const auto has = [&](int kind) { return (kinds[i] & 1U << kind) != 0; };
    const char* declared = sqlite3_column_decltype(query.get(), i);
    const std::string type = lower_case(declared != nullptr ? declared : "");
    columns[i].name = names[i];
    columns[i].known = has(SQLITE_BLOB)           ? Known::Bytes
                       : has(SQLITE_FLOAT)        ? Known::Real
                       : type.starts_with("bool") ? Known::Truth
                       : has(SQLITE_TEXT) && !has(SQLITE_INTEGER) && !type.starts_with("date") &&
                               !type.starts_with("time")
                           ? Known::Text
                           : Known::Nothing;
  }
  return columns;
}

/// Burn's `item`: each row's fields as one MessagePack value.
class PackedItems final : public RecordDecoder {
 public:
  explicit PackedItems(NameList items) : items_(std::move(items)) {}

  void decode(std::int64_t index, Peek& /*peek*/, const Wanted& /*wanted*/,
              const Take& take) const override {
    decode_message_pack(items_[index], "item", take);
  }

 private:
  NameList items_;
};

}  // namespace

std::vector<std::string> sqlite_splits(const Opening& opening) {
  std::vector<std::string> splits;
  if (!opening.options.table.table.empty()) return splits;
  for (const auto& table : Database(opening).tables())
    splits.push_back(split_named(lower_case(table)));
  std::erase(splits, "");
  return splits;
}

Dataset open_sqlite(const Opening& opening) {
  const Database database(opening);
  const std::string table = choose_table(database, opening);
  const std::string origin = std::format("{}, table {}", opening.name(), table);
  const auto all = database.prepare("SELECT * FROM " + sql_name(table));
  std::vector<OfferedColumn> offered;
  for (int i = 0; i < sqlite3_column_count(all.get()); ++i) {
    const std::string name = sqlite3_column_name(all.get(), i);
    offered.push_back(
        {name, "", name == "row_id" && sqlite3_column_count(all.get()) > 1});  // Burn's index.
  }
  const auto count_of = [&](const char* name) {
    return std::ranges::count(offered, name, &OfferedColumn::name);
  };
  const bool is_packed =
      offered.size() == 2 && count_of("item") == 1 && count_of("row_id") == 1 &&
      database.step(all) &&
      sqlite3_column_type(all.get(), offered[0].name == "item" ? 0 : 1) == SQLITE_BLOB;
  std::vector<std::string> names;
  if (is_packed) names.emplace_back("item");
  for (const auto number :
       is_packed ? std::vector<std::size_t>() : choose_columns(offered, opening))
    names.push_back(offered[number].name);
  auto columns = read_columns(database, table, names, origin);
  const auto rows = columns[0].cells.size();
  if (rows == 0) fail("{} has no rows", origin);
  if (is_packed) {
    const auto stored =
        memory_blob(std::string(columns[0].cells.characters().substr(0, 1 << 16)), {origin});
    return decoded_dataset(std::make_unique<PackedItems>(std::move(columns[0].cells)), {{rows, 0}},
                           {stored}, first_samples(rows), opening);
  }
  OpenOptions options = opening.options;
  options.table.decimal = '.';
  return typed_table({std::move(columns),
                      [&](std::int64_t row) { return std::format("{}, row {}", origin, row + 1); }},
                     options);
}

}  // namespace stoker
