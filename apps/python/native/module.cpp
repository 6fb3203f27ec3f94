#include "bindings.h"

NB_MODULE(_native, module) {
  using namespace stoker::python;
  nb::set_leak_warnings(false);  // A worker that is stuck at exit keeps its objects.
  watch_interpreter();
  module.attr("version") = STOKER_VERSION;
  bind_errors(module);
  bind_tensors(module);
  bind_options(module);
  bind_datasets(module);
  bind_streams(module);
  bind_loaders(module);
}
