#pragma once

#include <stoker/dataset/dataset.h>

/// Makes a table's rows into what a model takes: `input`, float32 along one axis, and `label`.
namespace stoker {

/// What is to be predicted.
struct TableTarget {
  enum class Task : std::uint8_t { Automatic, Classification, Regression };

  std::string column;
  bool is_text = false;
  std::vector<std::string> classes = {};  // None for regression.
  /// For regression, `label` is float32 [1]: the value less `mean`, over `scale`.
  double mean = 0;
  double scale = 1;

  /// Text, truths, and up to 20 whole numbers that come again are classes. With no `column`, it is
  /// the one named label, target, class or y. With `is_verbatim`, words such as NA are classes for
  /// sure.
  static TableTarget choose(const Dataset& table, const std::string& column,
                            Task task = Task::Automatic, bool is_verbatim = false);

  struct Rows {
    std::vector<std::int64_t> indices;
    std::vector<std::int64_t> labels;  // All 0 for regression.
  };
  /// Those that have a target. Throws if one has a class that is not known.
  Rows rows_of(const Dataset& table) const;
};

/// How one column becomes inputs.
struct ColumnEncoding {
  enum class Kind : std::uint8_t {
    Number,    // Standardised and kept within six deviations. A gap becomes the mean.
    Category,  // An input for each, of which one is 1; none is for one that is not known.
    Time,      // As a number, and then its place in the day, the week and the year.
    SetAside,
  };

  std::string column;
  Kind kind = Kind::Number;
  bool is_text = false;            // As it was read.
  std::vector<double> means = {};  // For each element.
  std::vector<double> scales = {};
  std::vector<std::string> categories = {};
  std::int64_t gaps = 0;    // If training had any, one more input marks them.
  std::string remark = {};  // Why it was set aside, or what else a person should know.

  std::int64_t width() const;
};

struct EncodingOptions {
  /// Columns to take as these, whatever they look like.
  std::vector<std::string> numeric = {};
  std::vector<std::string> categorical = {};
  /// And one that names groups of rows, and so is no input.
  std::string group = {};
  /// Text that is not taken for numbers or times, whatever it spells.
  std::vector<std::string> text = {};
};

struct TableEncoding {
  TableTarget target;
  std::vector<ColumnEncoding> columns;

  /// From these rows alone, each of which has a target.
  static TableEncoding fit(const Dataset& training, TableTarget target,
                           const EncodingOptions& options = {});

  std::int64_t width() const;
  /// Columns are found by name, in any order, and others are not read.
  Dataset apply(const Dataset& table, bool with_label = true) const;
};

}  // namespace stoker
