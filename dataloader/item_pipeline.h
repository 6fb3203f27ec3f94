#pragma once

#include <stoker/dataloader/mix.h>
#include <stoker/dataloader/pipeline.h>
#include <stoker/dataset/per_worker.h>

#include <vector>

namespace stoker {

/// Turns the items of one batch into the batch. It takes them as a `std::vector`, by value or by
/// any reference, or as a `std::span`, and may take the batch's own `Random&` after them. Workers
/// call it at the same time, so it is const.
template <class B, class Item>
concept BatcherOf =
    Takes<B, std::vector<Item>> || std::invocable<const B&, std::vector<Item>, Random&> ||
    std::invocable<const B&, std::vector<Item>&, Random&>;

namespace detail {

template <class Item, BatcherOf<Item> B>
auto make_batch(const B& batcher, std::vector<Item>& items, Random random) {
  if constexpr (Takes<B, std::vector<Item>>) {
    return call_with(batcher, items);
  } else if constexpr (std::invocable<const B&, std::vector<Item>, Random&>) {
    return std::invoke(batcher, std::move(items), random);
  } else {
    return std::invoke(batcher, items, random);
  }
}

}  // namespace detail

template <class B, class Item>
using BatchOf = decltype(detail::make_batch(std::declval<const B&>(),
                                            std::declval<std::vector<Item>&>(), Random()));

/// The batcher when none is given: the batch is the vector of items.
struct KeepItems {
  template <class Item>
  std::vector<Item> operator()(std::vector<Item> items) const {
    return items;
  }
};

/// A batch type that can give a copy of itself on a device.
template <class T>
concept MovesToDevices = requires(const T& batch, Device device) {
  { batch.to(device) } -> std::convertible_to<T>;
};

namespace detail {

/// Each kind of source that a loader takes. `reader` gives what a worker calls `get` on.
template <class D>
struct ItemSource {};

template <IndexedDataset D>
struct ItemSource<D> {
  using Item = ItemOf<const D>;

  const D dataset;

  Pipeline::Traits traits() const {
    return {.samples = static_cast<std::int64_t>(dataset.size()), .blocks = blocks_of(dataset)};
  }
  const D& reader(const HeldItems* /*held*/, Hand& /*hand*/) const { return dataset; }
  std::string fingerprint() const { return fingerprint_of(dataset); }
};

template <class D>
struct ItemSource<Mixture<D>> {
  using Item = ItemOf<const D>;

  Mixture<D> mixture;

  Pipeline::Traits traits() const { return {mixture.dataset.size(), mixture.sampler}; }
  const D& reader(const HeldItems* /*held*/, Hand& /*hand*/) const { return mixture.dataset; }
  std::string fingerprint() const { return mixture.dataset.fingerprint(); }
};

template <class D>
struct ItemSource<PerWorker<D>> {
  using Item = ItemOf<D>;

  explicit ItemSource(PerWorker<D> source) : open(std::move(source.open)) {
    D first = open();
    size = static_cast<std::int64_t>(first.size());
    identity = fingerprint_of(first);
  }

  Pipeline::Traits traits() const { return {.samples = size, .is_per_worker = true}; }
  D& reader(const HeldItems* /*held*/, Hand& hand) const {
    if (!hand.own) hand.own = std::shared_ptr<D>(new D(open()));
    return *static_cast<D*>(hand.own.get());
  }
  std::string fingerprint() const { return identity; }

  std::function<D()> open;
  std::int64_t size = 0;
  std::string identity;
};

template <class T>
struct ItemSource<Stream<T>> {
  using Item = T;

  struct Reader {
    const HeldItems* held;
    T get(std::int64_t index) const { return held->get<T>(index); }
  };

  Stream<T> stream;

  static Pipeline::Traits traits() { return {}; }
  static Reader reader(const HeldItems* held, Hand& /*hand*/) { return {held}; }
  std::string fingerprint() const { return stream.fingerprint; }
};

template <class D, class B>
class ItemPipeline final : public Pipeline {
 public:
  using Item = ItemSource<D>::Item;
  using Result = BatchOf<B, Item>;

  struct Parts {
    Parts(D data, B function) : source{std::move(data)}, batcher(std::move(function)) {}

    ItemSource<D> source;
    B batcher;
  };

  ItemPipeline(const std::shared_ptr<const Parts>& parts, const LoaderOptions& options)
      : Pipeline(parts->source.traits()),
        parts_(parts),
        device_(options.device),
        sequences_(options.sequences.value_or(Sequences()).fields),
        transforms_(options.transform) {
    refuse_record_options(options, std::same_as<Item, Record>, MovesToDevices<Result>);
  }

  AnyReader open_stream(std::int64_t epoch) const override {
    if constexpr (is_stream) return parts_->source.stream.open(epoch);
    return {};
  }

  std::int64_t length(std::int64_t index, HeldItems* held, Hand& hand) const override {
    if constexpr (is_stream) {
      return item_length(held->get_and_keep<Item>(index), sequences_);
    } else {
      return sample_length(parts_->source.reader(held, hand), index, sequences_, hand.stop);
    }
  }

  std::unique_ptr<Draft> draft(const Assignment& assignment) const override {
    return std::make_unique<ItemDraft>(*this, assignment);
  }

  Courier courier(Device device) const override {
    if constexpr (MovesToDevices<Result>) {
      return {[device](const AnyBatch& batch) {
        return std::make_shared<Result>(static_cast<const Result*>(batch.get())->to(device));
      }};
    }
    return {};
  }

  std::string fingerprint() const override { return parts_->source.fingerprint(); }

 private:
  static constexpr bool is_stream = requires(const ItemSource<D>& source) { source.stream; };

  class ItemDraft final : public Draft {
   public:
    ItemDraft(const ItemPipeline& pipeline, const Assignment& plan)
        : pipeline_(pipeline), plan_(plan), parts_(plan.in_parts ? plan.indices.size() : 0) {
      items_.reserve(plan.indices.size());
    }

    void fill(std::int64_t first, std::int64_t last, Hand& hand) override {
      auto&& reader = pipeline_.parts_->source.reader(plan_.held.get(), hand);
      [[maybe_unused]] const auto held = hold_of(reader);
      const bool in_parts = plan_.in_parts;
      for (auto row = first; row < last && !hand.stop.stop_requested(); ++row) {
        if (in_parts) {
          parts_[row].emplace(item_at(row, reader, hand));
        } else {
          items_.push_back(item_at(row, reader, hand));
        }
      }
    }

    /// Rows go from the last to the first, so the others keep their places.
    void erase(std::int64_t row) override { parts_[row].reset(); }

    AnyBatch finish() override {
      for (auto& item : parts_) {
        if (item) items_.push_back(std::move(*item));
      }
      auto batch = std::make_shared<Result>(
          make_batch(pipeline_.parts_->batcher, items_, plan_.batch_draws()));
      if (pipeline_.device_.is_cpu()) return batch;
      return pipeline_.courier(pipeline_.device_).send(batch);
    }

   private:
    template <class Reader>
    Item item_at(std::int64_t row, Reader& reader, const Hand& hand) const {
      const auto index = plan_.indices[row];
      if constexpr (std::same_as<Item, Record>) {
        if (const Transforms& transforms = pipeline_.transforms_; !transforms.empty()) {
          if constexpr (std::same_as<Reader, const Dataset>) {
            return get_transformed(reader, index, transforms, plan_.draws(row));
          } else {
            return transform_record(get_named(reader, index, hand.stop), index, transforms,
                                    plan_.draws(row));
          }
        }
      }
      return get_named(reader, index, hand.stop);
    }

    const ItemPipeline& pipeline_;
    const Assignment& plan_;
    std::vector<std::optional<Item>> parts_;
    std::vector<Item> items_;
  };

  std::shared_ptr<const Parts> parts_;
  Device device_;
  std::vector<SequenceField> sequences_;
  Transforms transforms_;
};

template <class D, class B>
Blueprint item_blueprint(D source, B batcher, const LoaderOptions& options) {
  using Made = ItemPipeline<D, B>;
  return {
      [parts = std::make_shared<const typename Made::Parts>(std::move(source), std::move(batcher))](
          const Blueprint& blueprint) { return std::make_shared<Made>(parts, blueprint.options); },
      options};
}

}  // namespace detail

/// The item type of an `IndexedDataset`, a `Mixture`, a `PerWorker` or a `Stream`.
template <class D>
using LoadedItem = detail::ItemSource<D>::Item;

}  // namespace stoker
