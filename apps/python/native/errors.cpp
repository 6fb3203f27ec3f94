#include "bindings.h"

namespace stoker::python {
namespace {

/// A file's name need not be UTF-8.
nb::object text_of(const std::string& text) {
  return nb::steal(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "backslashreplace"));
}

/// The Python exception that it began with, or None.
nb::object origin_of(const std::exception& error) {
  if (const auto* raised = dynamic_cast<const Raised*>(&error)) return raised->exception();
  try {
    std::rethrow_if_nested(error);
  } catch (const std::exception& inner) {
    return origin_of(inner);
  }
  return nb::none();
}

}  // namespace

nb::object exception_for(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const Error& ours) {
    if (const auto* raised = dynamic_cast<const Raised*>(&ours)) return raised->exception();
    const nb::object errors = nb::module_::import_("stoker._errors");
    const auto* sample = dynamic_cast<const SampleError*>(&ours);
    const bool timed_out = dynamic_cast<const TimeoutError*>(&ours) != nullptr;
    nb::object result = errors.attr(sample != nullptr ? "SampleError"
                                    : timed_out       ? "TimeoutError"
                                                      : "Error")(text_of(ours.what()));
    if (sample != nullptr) result.attr("index") = sample->index();
    if (const nb::object origin = origin_of(ours); !origin.is_none())
      result.attr("__cause__") = origin;
    return result;
  }
}

void bind_errors(nb::module_& /*module*/) {
  nb::register_exception_translator([](const std::exception_ptr& error, void* /*unused*/) {
    const nb::object ours = exception_for(error);
    const nb::object raised = nb::module_::import_("stoker._errors").attr("as_raised")(ours);
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
  });
}

}  // namespace stoker::python
