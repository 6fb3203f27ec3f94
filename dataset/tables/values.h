#pragma once

#include <stoker/dataset/dataset.h>

namespace stoker {

/// One field of one sample. A missing number or time is NaN, and a time counts seconds.
struct CellValue {
  std::span<const double> numbers;
  std::string_view text;

  bool is_missing() const;
};

/// `slot` counts within the fields that were asked for.
using CellVisitor = std::function<void(std::size_t slot, std::int64_t row, const CellValue& value)>;

/// Shows `visit` some fields, none of which is an image file, of the samples `indices[row]`.
void read_cells(const Dataset& dataset, const std::vector<std::size_t>& fields,
                std::span<const std::int64_t> indices, const CellVisitor& visit,
                const std::stop_token& stop = {});

/// The same for the first `most` samples, each field's in order. `row` is the sample's index.
void scan_cells(const Dataset& dataset, const std::vector<std::size_t>& fields,
                const CellVisitor& visit, std::int64_t most = INT64_MAX);

/// Of the values of a thousand samples, spread through the dataset.
std::string values_fingerprint(const Dataset& dataset);

/// An element at any alignment.
double number_at(const std::byte* element, DType dtype);

/// The same, but it throws for an int64 that a float64 would round.
double widened(const std::byte* element, DType dtype);

/// Writes what stands for a missing number or time. Throws if the type has no such value.
void copy_missing(std::byte* target, DType dtype, Content content);

/// A number as the name of a class or category: 3 and 3.0 are both "3".
std::string number_name(double value, DType dtype = DType::Float64);

}  // namespace stoker
