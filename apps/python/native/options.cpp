#include "samples.h"

namespace stoker::python {
namespace {

void bind_reading(nb::module_& module) {
  nb::class_<ImageOptions>(module, "ImageOptions")
      .def(nb::init<int, int, std::vector<int>, bool, bool>());
  nb::class_<TokenOptions>(module, "TokenOptions")
      .def(nb::init<std::int64_t, std::int64_t, std::string, std::int64_t>());
  nb::class_<SequenceField>(module, "SequenceField").def(nb::init<std::string, double>());
  nb::class_<Sequences>(module, "Sequences")
      .def(nb::init<std::vector<SequenceField>, std::int64_t, std::int64_t, bool, bool,
                    std::vector<std::int64_t>, std::int64_t, std::int64_t, std::int64_t>());
  nb::class_<Field>(module, "Field", "One named part of every sample.")
      .def_ro("name", &Field::name)
      .def_prop_ro("dtype", [](const Field& field) { return type_name(field); })
      .def_prop_ro(
          "shape",
          [](const Field& field) {
            nb::list sizes;
            for (const auto size : is_string(field.content) ? Shape() : field.shape) {
              const bool varies =
                  size == Field::any || (field.content == Content::List && nb::len(sizes) == 0);
              sizes.append(varies ? nb::none() : nb::cast(size));
            }
            return nb::tuple(sizes);
          },
          "Of one sample, with None for a size that varies.")
      .def("__repr__", [](const Field& field) { return to_string(field); });
}

void bind_transforms(nb::module_& module) {
  nb::class_<Transforms>(module, "Transforms")
      .def(nb::init<>())
      .def("add_text",
           [](Transforms& list, std::string_view text) {
             std::ranges::copy(parse_transforms(text), std::back_inserter(list));
           })
      .def("add_function",
           [](Transforms& list, nb::handle function) {
             list.emplace_back([call = Callback(function)](Record& sample, Random& random) {
               sample = record_from([&] { return call(to_dict(sample), random.bits()); });
             });
           })
      .def("__str__", [](const Transforms& list) { return to_string(list); });
}

void bind_samplers(nb::module_& module) {
  nb::class_<Sampler>(module, "Sampler").def(nb::init<>());
  module.def("own_sampler", [](nb::handle function) {
    return Sampler([call = Callback(function)](std::int64_t epoch, Random& random) {
      return with_python(
          [&] { return values_of(nb::cast<List<std::int64_t>>(call(epoch, random.bits()))); });
    });
  });
  module.def("weighted_sampler",
             [](const List<double>& weights, std::int64_t samples, bool replacement) {
               return weighted_sampler(values_of(weights), {samples, replacement});
             });
  module.def("balanced_sampler",
             [](const List<std::int64_t>& labels, std::int64_t samples, bool replacement) {
               return balanced_sampler(values_of(labels), {samples, replacement});
             });
  module.def("random_sampler", [](std::int64_t samples, bool replacement) {
    return random_sampler({samples, replacement});
  });
}

void bind_loading(nb::module_& module) {
  nb::enum_<Mode>(module, "Mode").value("TRAIN", Mode::Train).value("EVAL", Mode::Eval);
  nb::enum_<OnError>(module, "OnError").value("RAISE", OnError::Raise).value("SKIP", OnError::Skip);
  nb::enum_<Tail>(module, "Tail")
      .value("KEEP", Tail::Keep)
      .value("REPEAT", Tail::Repeat)
      .value("DROP", Tail::Drop);
  nb::enum_<MixBy>(module, "MixBy").value("SAMPLES", MixBy::Samples).value("TOKENS", MixBy::Tokens);
  using O = LoaderOptions;
  nb::class_<O>(module, "LoaderOptions")
      .def(nb::init<>())
      .def_rw("batch_size", &O::batch_size)
      .def_rw("shuffle", &O::shuffle)
      .def_rw("seed", &O::seed)
      .def_rw("drop_last", &O::drop_last)
      .def_rw("mode", &O::mode)
      .def_rw("sampler", &O::sampler)
      .def_rw("shuffle_buffer", &O::shuffle_buffer)
      .def_rw("sequences", &O::sequences)
      .def_rw("rank", &O::rank)
      .def_rw("world_size", &O::world_size)
      .def_rw("batch_is_global", &O::batch_is_global)
      .def_rw("on_error", &O::on_error)
      .def_rw("max_bad_share", &O::max_bad_share)
      .def_rw("num_workers", &O::workers)
      .def_rw("timeout", &O::timeout)
      .def_rw("transform", &O::transform)
      .def_rw("views", &O::views)
      .def_rw("cache_bytes", &O::cache_bytes)
      .def_rw("resident_bytes", &O::resident_bytes)
      .def_rw("prefetch_bytes", &O::prefetch_bytes)
      .def_rw("trace", &O::trace)
      .def(
          "set_device", [](O& options, std::string_view name) { options.device = Device(name); },
          Unlocked())
      .def("set_on_skip", [](O& options, nb::handle function) {
        options.on_skip = [call = Callback(function)](const SampleError& /*caught*/) {
          with_python([&] { call(exception_for(std::current_exception())); });
        };
      });
}

void bind_statistics(nb::module_& module) {
  nb::class_<Progress>(module, "Progress", "How far an epoch has come, on all ranks together.")
      .def_ro("epoch", &Progress::epoch)
      .def_ro("items_done", &Progress::items_done)
      .def_ro("items_total", &Progress::items_total, "0 for a stream.")
      .def_prop_ro("share", &Progress::share);
  nb::class_<MixedCount>(module, "MixedCount", "What one dataset of a mixture has given.")
      .def_ro("samples", &MixedCount::samples)
      .def_ro("tokens", &MixedCount::tokens)
      .def_ro("share", &MixedCount::share);
  using S = LoaderStatistics;
  nb::class_<S>(module, "Statistics", "Totals over the batches that a loader has delivered.")
      .def_ro("workers", &S::workers)
      .def_ro("batches", &S::batches)
      .def_ro("samples", &S::samples)
      .def_ro("skipped", &S::skipped)
      .def_ro("mixed", &S::mixed)
      .def_ro("bytes", &S::bytes)
      .def_ro("bytes_read", &S::bytes_read)
      .def_ro("seconds", &S::seconds, "Within passes.")
      .def_ro("first_batch_seconds", &S::first_batch_seconds)
      .def_ro("wait_seconds", &S::wait_seconds, "Spent by your loop waiting.")
      .def_ro("work_seconds", &S::work_seconds, "Summed over the workers, as are its four parts.")
      .def_ro("read_seconds", &S::read_seconds)
      .def_ro("decode_seconds", &S::decode_seconds)
      .def_ro("transform_seconds", &S::transform_seconds)
      .def_ro("upload_seconds", &S::upload_seconds)
      .def_ro("cache_hits", &S::cache_hits)
      .def_ro("cache_bytes", &S::cache_bytes)
      .def_ro("cache_is_full", &S::cache_is_full)
      .def_ro("resident_bytes", &S::resident_bytes)
      .def_prop_ro("busy_share", &S::busy_share)
      .def_prop_ro(
          "bottleneck",
          [](const S& s) {
            constexpr std::array names{"consumer", "hand-over",    "reading",
                                       "decoding", "transforming", "uploading"};
            return names.at(static_cast<int>(s.bottleneck()));
          },
          "What limits the rate.")
      .def(
          "wait_quantile", [](const S& s, double share) { return s.waits.quantile(share); },
          nb::arg("share"), "The seconds that this share of the waits for a batch did not pass.")
      .def("__repr__", [](const S& s) {
        return nb::str("<Statistics: {} samples in {:.3g} s, {:.3g} s of it waiting; {} workers>")
            .format(s.samples, s.seconds, s.wait_seconds, s.workers);
      });
}

}  // namespace

void bind_options(nb::module_& module) {
  bind_reading(module);
  bind_transforms(module);
  bind_samplers(module);
  bind_loading(module);
  bind_statistics(module);
  module.def("gpu_models", gpu_models, Unlocked(), "The model of each GPU: entry N is 'cuda:N'.");
  module.def("set_thread_budget", set_thread_budget, nb::arg("threads"),
             "Limits the cores that loaders count on; 0 restores the default.");
}

}  // namespace stoker::python
