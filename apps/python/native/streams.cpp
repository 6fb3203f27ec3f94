#include "samples.h"

namespace stoker::python {
namespace {

/// `open(epoch)` gives a handle on an iterator, and `advance(handle, stop)` a tuple of its next
/// item, or an empty one.
Stream<Object> own_stream(nb::handle open, nb::handle advance, bool repeats) {
  const auto generator = [next = Callback(advance)](const Object& handle) {
    return [next, handle](const std::stop_token& stop) {
      return with_python([&] {
        const auto item = nb::borrow<nb::tuple>(next(handle.get(), stop));
        return item.empty() ? std::nullopt : std::optional(Object(item[0]));
      });
    };
  };
  const Callback start(open);
  if (!repeats) return stream_once(generator(Object(start(0))));
  return stream([=](std::int64_t epoch) {
    return generator(with_python([&] { return Object(start(epoch)); }));
  });
}

}  // namespace

void bind_streams(nb::module_& module) {
  using S = Stream<Object>;
  nb::class_<std::stop_token>(module, "Stop").def("__bool__", &std::stop_token::stop_requested);
  nb::class_<S>(module, "Stream")
      .def_static("own", own_stream)
      .def_rw("fingerprint", &S::fingerprint)
      .def_rw("classes", &S::classes)
      .def("map",
           [](const S& items, nb::handle function) { return map(items, mapping_for(function)); })
      .def("filter", [](const S& items,
                        nb::handle function) { return filter(items, predicate_for(function)); })
      .def("slice", [](const S& items, std::int64_t start, std::int64_t stop) {
        return slice(items, start, stop);
      });
}

}  // namespace stoker::python
