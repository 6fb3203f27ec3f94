#include <stoker/dataset/arrow/interface.h>

#include "samples.h"

namespace stoker::python {
namespace {

using Names = std::vector<std::string>;
using Shares = std::vector<double>;

std::function<void(const std::string&)> notifier(nb::handle function) {
  return [call = Callback(function)](const std::string& notice) {
    with_python([&] { call(nb::bytes(notice.data(), notice.size())); });
  };
}

Objects own_objects(std::int64_t size, nb::handle get, nb::handle length,
                    const std::string& fingerprint) {
  Objects::Parts parts{
      .size = size,
      .get =
          [call = Callback(get)](std::int64_t index, const std::stop_token& /*stop*/) {
            return with_python([&] { return Object(call(index)); });
          },
      .fingerprint = [fingerprint] { return fingerprint; }};
  if (!length.is_none()) {
    parts.length = [call = Callback(length)](std::int64_t index) {
      return with_python([&] { return nb::cast<std::int64_t>(call(index)); });
    };
  }
  return Objects(std::move(parts));
}

/// `fields` makes each object into the dict that `Fetched` takes.
Dataset to_records(const Objects& objects, nb::handle fields, Names classes) {
  // A sample's name is asked for by the thread that has just failed on it.
  thread_local std::int64_t read_last = -1;
  const Items<Record> records(Items<Record>::Parts{
      objects.size(),
      [objects, call = Callback(fields)](std::int64_t index, const std::stop_token& /*stop*/) {
        read_last = -1;
        Record record = record_from([&] { return call(objects.get(index).get()); });
        read_last = index;
        return record;
      },
      [objects](std::int64_t index) { return objects.length(index); },
      [objects] { return objects.fingerprint(); },
      [objects](std::int64_t index) {
        return index == read_last && !Fetched::last_path().empty() ? Fetched::last_path()
                                                                   : objects.name(index);
      },
      [] { return std::make_shared<Gil>(); }, objects.blocks()});
  return without_gil([&] { return Dataset(records, std::move(classes)); });
}

Objects to_objects(const Dataset& dataset) {
  return Objects(
      Objects::Parts{.size = dataset.size(),
                     .get =
                         [dataset](std::int64_t index, const std::stop_token& /*stop*/) {
                           const Record record = without_gil([&] { return dataset.get(index); });
                           return with_python([&] { return Object(to_dict(record)); });
                         },
                     .fingerprint = [dataset] { return dataset.fingerprint(); },
                     .name = [dataset](std::int64_t index) { return dataset.name(index); },
                     .blocks = dataset.blocks()});
}

/// What records and objects both have.
template <class D>
nb::class_<D> bind_indexed(nb::module_& module, const char* name) {
  return nb::class_<D>(module, name)
      .def("__len__", &D::size)
      .def("get",
           [](const D& data, std::int64_t index) {
             return as_python(without_gil([&] { return data.get(index); }));
           })
      .def("name", &D::name)
      .def("select",
           [](const D& data, const List<std::int64_t>& indices) {
             return select(data, values_of(indices));
           })
      .def("slice", [](const D& data, std::int64_t start, std::int64_t stop,
                       std::int64_t step) { return slice(data, start, stop, step); })
      .def("repeat", [](const D& data, std::int64_t times) { return repeat(data, times); })
      .def("filter",
           [](const D& data, nb::handle function) {
             return without_gil(
                 [&, keeps = predicate_for(function)] { return filter(data, keeps); });
           })
      .def("random_split", [](const D& data, const Shares& shares,
                              std::uint64_t seed) { return random_split(data, shares, seed); })
      .def_static(
          "concatenate", [](const std::vector<D>& parts) { return concatenate(parts); },
          Unlocked());
}

void bind_sources(nb::module_& module) {
  using Path = std::filesystem::path;
  using Pairs = std::vector<std::pair<std::string, std::string>>;
  static constexpr auto column_names = [](const Pairs& pairs) {
    std::vector<ColumnName> names;
    names.reserve(pairs.size());
    for (const auto& [field, column] : pairs) names.emplace_back(field, column);
    return names;
  };
  nb::class_<TableOptions>(module, "TableOptions")
      .def("__init__", [](TableOptions* self, const Pairs& columns, Names drop, std::string label,
                          std::string table, std::string encoding, const std::string& delimiter,
                          std::optional<int> header_row, const std::string& decimal,
                          std::string date_order, Names missing, Names text) {
        new (self) TableOptions{column_names(columns),
                                std::move(drop),
                                std::move(label),
                                std::move(table),
                                std::move(encoding),
                                delimiter[0],
                                header_row,
                                decimal[0],
                                std::move(date_order),
                                {},
                                std::move(missing),
                                std::move(text)};
      });
  nb::class_<OpenOptions>(module, "OpenOptions")
      .def("__init__", [](OpenOptions* self, std::string split, std::string format,
                          const ImageOptions& images, Names classes, const TokenOptions& tokens,
                          const TableOptions& table, std::optional<std::int64_t> cache_bytes,
                          const Path& cache_folder, bool is_disk_slow, nb::handle notify) {
        new (self) OpenOptions{
            std::move(split),
            std::move(format),
            images,
            std::move(classes),
            tokens,
            table,
            {cache_bytes.value_or(DiskCacheOptions().bytes), cache_folder, is_disk_slow},
            notifier(notify)};
      });
  module.def(
      "open", [](const Path& data, const OpenOptions& options) { return open(data, options); },
      Unlocked());
  module.def(
      "list_splits",
      [](const Path& data, const OpenOptions& options) { return list_splits(data, options); },
      Unlocked());
  module.def("open_stream",
             [](const Path& data, const OpenOptions& options, std::optional<std::uint64_t> seed) {
               return map(without_gil([&] { return open_stream(data, options, seed); }),
                          [](const Record& record) {
                            return with_python([&] { return Object(to_dict(record)); });
                          });
             });
  module.def("from_image_files",
             [](const std::vector<nb::bytes>& paths, const ImageOptions& options) {
               Names names;
               names.reserve(paths.size());
               for (const auto& path : paths) names.emplace_back(path.c_str(), path.size());
               return from_image_files(names, options);
             });
  module.def("from_arrays", [](const nb::dict& arrays, Names classes) {
    Record columns;
    for (const auto& [name, array] : arrays) columns.add(nb::cast<std::string>(name), share(array));
    return from_tensors(columns, std::move(classes));
  });
  module.def("from_arrow", [](nb::handle capsule, const Pairs& columns, Names classes,
                              nb::handle notify) {
    auto* stream =
        static_cast<ArrowArrayStream*>(PyCapsule_GetPointer(capsule.ptr(), "arrow_array_stream"));
    if (stream == nullptr) throw nb::python_error();
    const ArrowOptions options{column_names(columns), std::move(classes), notifier(notify)};
    return without_gil([&] { return from_arrow(*stream, options); });
  });
}

}  // namespace

void bind_datasets(nb::module_& module) {
  auto records = bind_indexed<Dataset>(module, "Records");
  bind_indexed<Objects>(module, "Objects")
      .def_static("own", own_objects, nb::arg("size"), nb::arg("get"), nb::arg("length").none(),
                  nb::arg("fingerprint"))
      .def("to_records", to_records)
      .def("map", [](const Objects& objects, nb::handle function) {
        return map(objects, mapping_for(function));
      });
  records.def_prop_ro("fields", &Dataset::fields, nb::rv_policy::copy)
      .def_prop_ro("classes", &Dataset::classes)
      .def_prop_ro("is_steady", [](const Dataset& data) { return data.source().is_steady(); })
      .def("to_objects", to_objects)
      .def("with_images", &Dataset::with_images)
      .def("keep_fields", keep_fields)
      .def("labels",
           [](const Dataset& data) {
             return to_numpy(Tensor::from(without_gil([&] { return read_labels(data); })));
           })
      .def("transformed",
           [](const Dataset& data, std::int64_t index, const Transforms& transforms,
              std::uint64_t seed) {
             nb::dict fields;
             for (const auto& [name, value] : without_gil(
                      [&] { return get_transformed(data, index, transforms, Random(seed)); })) {
               fields[name.c_str()] = value;
             }
             return fields;
           })
      .def("filter_by",
           [](const Dataset& data, const Names& fields, nb::handle function) {
             return without_gil(
                 [&, keeps = predicate_for(function)] { return filter(data, fields, keeps); });
           })
      .def("sliding_windows", [](const Dataset& data, std::int64_t length,
                                 std::int64_t step) { return sliding_windows(data, length, step); })

      .def(
          "measure_normalize",
          [](const Dataset& data, const Transforms& before) {
            const Normalize found = measure_normalize(data, before);
            return std::pair(found.mean, found.deviation);
          },
          Unlocked())
      .def_static("zip", detail::merge_fields);
  bind_sources(module);

  module.def("stratified_indices",
             [](const List<std::int64_t>& labels, const Shares& shares, std::uint64_t seed) {
               return stratified_indices(values_of(labels), shares, seed);
             });

  module.def(
      "mixing_sampler",
      [](const std::variant<std::vector<Dataset>, std::vector<Objects>>& parts,
         const Shares& weights, MixBy by, std::int64_t samples, std::vector<SequenceField> fields) {
        const MixOptions options{by, samples, std::move(fields)};
        return std::visit(
            [&](const auto& datasets) { return mix(datasets, weights, options).sampler; }, parts);
      },
      Unlocked());
}

}  // namespace stoker::python
