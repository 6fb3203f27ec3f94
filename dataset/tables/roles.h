#pragma once

#include <stoker/dataset/formats/opening.h>

namespace stoker {

/// Gives stored columns the names and the order that the options ask for, makes a column of image
/// files or of their paths the field `image`, and numbers the classes of `label`.
Dataset with_roles(const Dataset& stored, const Opening& opening);

}  // namespace stoker
