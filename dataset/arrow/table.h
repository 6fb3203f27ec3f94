#pragma once

#include <stoker/dataset/arrow/readers.h>
#include <stoker/dataset/formats/opening.h>

namespace stoker::arrow {

/// The rows of these files, with the columns that the options choose from the first. The members of
/// a struct are columns of their own, named as in "a.b". `blobs` are what the files are read from.
Dataset table_dataset(std::vector<std::unique_ptr<TableFile>> files, std::vector<BlobPtr> blobs,
                      const Opening& opening);

}  // namespace stoker::arrow
