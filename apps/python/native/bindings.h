#pragma once

#include <stoker/loader.h>

#include "interpreter.h"

#include <nanobind/stl/chrono.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

NB_MAKE_OPAQUE(stoker::Transforms)

/// The module `stoker._native`, which the package's Python files wrap. Each function adds its part.
namespace stoker::python {

void bind_errors(nb::module_& module);
void bind_tensors(nb::module_& module);
void bind_options(nb::module_& module);
void bind_datasets(nb::module_& module);
void bind_streams(nb::module_& module);
void bind_loaders(nb::module_& module);

/// Python's own samples, as they are. They become records only where Stoker must look into them.
using Objects = Items<Object>;

/// The Python exception for any of Stoker's.
nb::object exception_for(const std::exception_ptr& error);

}  // namespace stoker::python
