#include <stoker/device/internal/fail.h>

#include "samples.h"
#include "turns.h"

namespace stoker::python {
namespace {

/// How a batch of named fields is shown to Python: as a `type`, which is a dict, of NumPy arrays or
/// else of what `convert` makes of each tensor.
struct Delivery {
  nb::handle type;
  nb::handle convert;

  nb::object operator()(const Object& batch) const { return batch.get(); }
  nb::object operator()(const RecordBatch& batch) const {
    nb::object fields = type();
    auto strings = batch.strings.begin();
    const auto add_strings_due = [&] {
      for (; strings != batch.strings.end() && strings->place <= nb::len(fields); ++strings) {
        const auto values = nb::steal(PyList_New(std::ssize(strings->values)));
        for (Py_ssize_t i = 0; const auto& value : strings->values) {
          PyList_SET_ITEM(values.ptr(), i++,
                          to_string_object(value, strings->content).release().ptr());
        }
        fields[strings->name.c_str()] = values;
      }
    };
    add_strings_due();
    for (const auto& [name, value] : batch) {
      fields[name.c_str()] =
          convert.is_none() ? to_numpy(value) : call_python(convert, nb::make_tuple(value));
      add_strings_due();
    }
    fields.attr("_indices") =
        nb::bytes(batch.indices.data(), batch.indices.size() * sizeof(std::int64_t));
    return fields;
  }
};

template <class T>
class Loader {
 public:
  explicit Loader(DataLoader<T> loader) : state_(new State{std::move(loader)}) {}
  Loader(Loader&&) noexcept = default;
  ~Loader() {
    if (state_ && state_->loader.workers() > 0) retire(std::move(state_));
  }

  template <class Action>
  auto use(bool changes, const Action& action) {
    return turns_.take(changes, [&] { return action(state_->loader); });
  }

  /// The pass begins with its first `next`.
  std::int64_t open_pass() {
    return use(true, [&](auto&) {
      state_->pass.reset();
      return ++passes_;
    });
  }

  std::optional<T> next(std::int64_t number) {
    return use(true, [&](DataLoader<T>& loader) -> std::optional<T> {
      if (number != passes_)
        fail(
            "this pass over the loader was ended by a later one; make a second loader to nest "
            "loops");
      auto& pass = state_->pass;
      pass ? ++*pass : pass.emplace(loader.begin());
      return *pass == loader.end() ? std::nullopt : std::optional(std::move(**pass));
    });
  }

  /// The collector may call this on any thread, so it never waits.
  void close_pass(std::int64_t number) {
    if (number == passes_ && !turns_.is_taken()) use(true, [&](auto&) { state_->pass.reset(); });
  }

 private:
  struct State {
    DataLoader<T> loader;
    std::optional<typename DataLoader<T>::Iterator> pass = {};
  };

  std::unique_ptr<State> state_;
  Turns turns_;
  std::int64_t passes_ = 0;
};

/// Takes the interpreter's lock once for a run of samples, since each wait for it can take 5 ms.
struct HeldObjects : Objects {
  static Gil hold() { return {}; }
};

using Input = std::variant<Dataset, Objects, Stream<Object>>;

Stream<Record> records_of(const Stream<Object>& items, nb::handle fields) {
  return map(items, [call = Callback(fields)](const Object& item) {
    return record_from([&] { return call(item.get()); });
  });
}

template <class D, class... Rest>
auto make_loader(D data, const Sampler& mixing, const Rest&... rest) {
  const WithoutGil unlocked;
  if constexpr (IndexedDataset<D>) {
    if (mixing.rules() != nullptr)
      return Loader(DataLoader(Mixture<D>{std::move(data), mixing}, rest...));
  }
  return Loader(DataLoader(std::move(data), rest...));
}

/// `fields` is for a stream, as in `to_records`.
Loader<RecordBatch> stacking(const std::variant<Dataset, Stream<Object>>& input, nb::handle fields,
                             const Sampler& mixing, const LoaderOptions& options) {
  if (const auto* records = std::get_if<Dataset>(&input))
    return make_loader(*records, mixing, options);
  return make_loader(records_of(std::get<1>(input), fields), mixing, options);
}

/// `collate` gets a list of samples and a seed. A stream's stay objects unless there are `fields`.
Loader<Object> collating(const Input& input, nb::handle fields, const Sampler& mixing,
                         nb::handle collate, const LoaderOptions& options) {
  const auto batcher = [call = Callback(collate)](const auto& items, Random& random) {
    return with_python([&] {
      nb::list samples;
      for (const auto& item : items) samples.append(as_python(item));
      return Object(call(samples, random.bits()));
    });
  };
  if (const auto* records = std::get_if<Dataset>(&input))
    return make_loader(*records, mixing, batcher, options);
  if (const auto* objects = std::get_if<Objects>(&input))
    return make_loader(HeldObjects{*objects}, mixing, batcher, options);
  const auto& items = std::get<Stream<Object>>(input);
  return fields.is_none() ? make_loader(items, mixing, batcher, options)
                          : make_loader(records_of(items, fields), mixing, batcher, options);
}

template <class T>
nb::class_<Loader<T>> bind_loader(nb::module_& module, const char* name) {
  using L = Loader<T>;
  using Inner = DataLoader<T>;
  const auto looking = [](auto method) {
    return [method](L& self) { return self.use(false, std::mem_fn(method)); };
  };
  return nb::class_<L>(module, name)
      .def("open_pass", &L::open_pass)
      .def("close_pass", &L::close_pass)
      .def(
          "next",
          [](L& self, std::int64_t pass, nb::handle type, nb::handle convert, nb::handle end) {
            const auto batch = self.next(pass);
            return batch ? Delivery{type, convert}(*batch) : nb::borrow(end);
          },
          nb::arg("number"), nb::arg("type"), nb::arg("convert").none(), nb::arg("end"))
      .def(
          "peek",
          [](L& self, nb::handle type, nb::handle convert) {
            return Delivery{type,
                            convert}(self.use(true, [](Inner& loader) { return loader.peek(); }));
          },
          nb::arg("type"), nb::arg("convert").none())
      .def("size", looking(&Inner::size))
      .def("items", looking(&Inner::items))
      .def("progress", looking(&Inner::progress))
      .def("statistics", looking(&Inner::statistics))
      .def("next_epoch", looking(&Inner::next_epoch))
      .def("state", looking(&Inner::state))
      .def("set_epoch",
           [](L& self, std::int64_t epoch) {
             self.use(true, [&](Inner& loader) { loader.set_epoch(epoch); });
           })
      .def("load_state",
           [](L& self, std::string_view text) {
             self.use(true, [&](Inner& loader) { loader.load_state(text); });
           })
      .def("write_trace", [](L& self, const std::filesystem::path& path) {
        self.use(false, [&](Inner& loader) { loader.write_trace(path); });
      });
}

struct Feed {
  Feed(Loader<RecordBatch>& loader, const std::vector<std::string>& names, int host_buffer,
       int device_prefetch, std::optional<Tail> tail, std::chrono::duration<double> timeout)
      : iterator(loader.use(false, [&](const DataLoader<>& model) {
          return std::make_shared<MultiDeviceIterator<>>(
              model, std::vector<Device>(names.begin(), names.end()),
              MultiDeviceOptions{host_buffer, device_prefetch, tail, timeout});
        })) {}
  Feed(const Feed&) = delete;
  Feed& operator=(const Feed&) = delete;
  ~Feed() { retire(std::move(iterator)); }

  std::shared_ptr<MultiDeviceIterator<>> iterator;
};

void bind_feed(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<Feed>(module, "Feed")
      .def(nb::init<Loader<RecordBatch>&, const std::vector<std::string>&, int, int,
                    std::optional<Tail>, std::chrono::duration<double>>(),
           "loader"_a, "devices"_a, "host_buffer"_a, "device_prefetch"_a, "tail"_a.none(),
           "timeout"_a)
      .def(
          "next",
          [](Feed& self, int shard, nb::handle type, nb::handle convert) {
            const auto batch = without_gil([&] { return self.iterator->next(shard); });
            return batch ? Delivery{type, convert}(*batch) : nb::none();
          },
          "shard"_a, "type"_a, "convert"_a.none())
      .def(
          "next_all",
          [](Feed& self, nb::handle type, nb::handle convert) {
            nb::list batches;
            const auto round = without_gil(
                [&] { return self.iterator->next_all().value_or(std::vector<RecordBatch>()); });
            for (const auto& batch : round) batches.append(Delivery{type, convert}(batch));
            return batches;
          },
          "type"_a, "convert"_a.none())
      .def(
          "statistics", [](Feed& self) { return self.iterator->statistics(); }, Unlocked())
      .def(
          "epoch", [](Feed& self) { return self.iterator->epoch(); }, Unlocked())
      .def(
          "restart",
          [](Feed& self, std::optional<std::int64_t> epoch) { self.iterator->restart(epoch); },
          "epoch"_a.none(), Unlocked())
      .def(
          "state", [](Feed& self) { return self.iterator->state(); }, Unlocked())
      .def(
          "load_state", [](Feed& self, std::string_view text) { self.iterator->load_state(text); },
          Unlocked());
}

}  // namespace

void bind_loaders(nb::module_& module) {
  using namespace nb::literals;
  bind_loader<RecordBatch>(module, "StackingLoader")
      .def_static("make", stacking, "input"_a, "fields"_a.none(), "mixing"_a, "options"_a)
      .def("fields", [](Loader<RecordBatch>& self) {
        return self.use(false, std::mem_fn(&DataLoader<>::fields));
      });
  bind_loader<Object>(module, "CollatingLoader")
      .def_static("make", collating, "input"_a, "fields"_a.none(), "mixing"_a, "collate"_a,
                  "options"_a);
  bind_feed(module);
}

}  // namespace stoker::python
