#pragma once

#include "run.h"

/// Data as the built-in models take it.
namespace stoker::cli {

/// Whether it has images, and so is no table.
bool holds_images(const Dataset& dataset);

/// Arrays of pictures and their labels, under any names and with their channels anywhere, become
/// `image` and `label`. Other data stays as it is.
Dataset as_pictures(const Dataset& dataset, const OpenOptions& options);

/// Opens data as `run` takes it. With labels, the rows of a table that have no target are left out,
/// and the user is told.
Dataset open_for_run(const std::string& data, OpenOptions options, const Run& run,
                     bool with_labels);

/// Whether the data has what `run` predicts, which a competition's test split has not.
bool has_target(const std::string& data, OpenOptions options, const Run& run);

/// Without the images that a negative label marks as having none, of which the user is told.
Dataset with_labels_only(const Dataset& images, const OpenOptions& options);

/// The rows that have a target, after telling the user of the others.
TableTarget::Rows rows_with_target(const Dataset& table, const TableTarget& target,
                                   const OpenOptions& options);

}  // namespace stoker::cli
