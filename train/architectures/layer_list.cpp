#include <stoker/dataset/internal/text.h>
#include <stoker/device/internal/fail.h>
#include <stoker/tensor/autograd.h>
#include <stoker/tensor/creation.h>
#include <stoker/tensor/elementwise.h>
#include <stoker/train/architectures/blueprint.h>

#include <toml++/toml.h>

#include <format>
#include <map>
#include <set>

namespace stoker {
namespace architectures {
namespace {

/// One layer's table. It notes which keys were asked for, so that a misspelt one is an error.
class LayerKeys {
 public:
  explicit LayerKeys(const toml::table& table) : table_(table) {}

  toml::node_view<const toml::node> operator[](const std::string& key) {
    known_.insert(key);
    return table_[key];
  }

  template <class T>
  T get(const std::string& key, const std::optional<T>& usual, std::string_view wanted) {
    const auto node = (*this)[key];
    const auto value = node ? node.value<T>() : usual;
    if (!value) fail("'{}' must be {}", key, wanted);
    return *value;
  }

  int count(const std::string& key, std::optional<int> usual = std::nullopt, int least = 1) {
    constexpr int most = 1 << 20;
    const auto wanted = std::format("a whole number from {} to {}", least, most);
    const int value = get(key, usual, wanted);
    if (value < least || value > most) fail("'{}' must be {}", key, wanted);
    return value;
  }

  void refuse_others() const {
    for (const auto& [key, value] : table_) {
      if (!known_.contains(std::string(key)))
        fail("it takes no '{}', only: {}", key.str(), listed(known_));
    }
  }

 private:
  const toml::table& table_;
  std::set<std::string> known_;
};

/// Where the next layer goes, and a batch of one as that layer would get it.
struct Site {
  Sequential& layers;
  Tensor sample;
  Blueprint& plan;

  template <class Layer, class... Arguments>
  void add(Arguments&&... arguments) {
    Layer layer(std::forward<Arguments>(arguments)...);
    layer.set_training(false);
    sample = layer(sample);
    layer.set_training(true);
    layers.add<Layer>(std::move(layer));
  }

  std::int64_t outputs(LayerKeys& keys) const {
    return keys["outputs"] ? keys.count("outputs") : plan.classes;
  }
};

void add_layers(toml::node_view<const toml::node> list, Site& site);

using AddLayer = void (*)(LayerKeys& keys, Site& site);

const std::map<std::string, AddLayer> layer_types{
    {"batch_norm", [](LayerKeys&, Site& site) { site.add<BatchNorm>(site.sample.size(1)); }},
    {"conv",
     [](LayerKeys& keys, Site& site) {
       const int size = keys.count("size", 3);
       site.add<Conv2d>(
           site.sample.size(1), site.outputs(keys), site.plan.random,
           Conv2dOptions{size, keys.count("stride", 1), keys.count("padding", size / 2, 0),
                         keys.get<bool>("bias", true, "true or false")});
     }},
    {"dropout",
     [](LayerKeys& keys, Site& site) {
       const auto share = keys.get<double>("probability", 0.5, "a number");
       if (!(share >= 0 && share < 1)) fail("'probability' must be at least 0 and below 1");
       site.add<Dropout>(share, site.plan.random);
     }},
    {"flatten", [](LayerKeys&, Site& site) { site.add<Flatten>(); }},
    {"gelu", [](LayerKeys&, Site& site) { site.add<Apply>(gelu); }},
    {"global_average_pool", [](LayerKeys&, Site& site) { site.add<GlobalAveragePool>(); }},
    {"layer_norm", [](LayerKeys&, Site& site) { site.add<LayerNorm>(site.sample.size(-1)); }},
    {"linear",
     [](LayerKeys& keys, Site& site) {
       if (site.sample.rank() > 3)
         fail("it would get images; put a flatten or a global_average_pool before it");
       site.add<Linear>(site.sample.size(-1), site.outputs(keys), site.plan.random,
                        keys.get<bool>("bias", true, "true or false"));
     }},
    {"max_pool",
     [](LayerKeys& keys, Site& site) {
       const int size = keys.count("size", 2);
       site.add<MaxPool2d>(size,
                           SlideOptions{keys.count("stride", size), keys.count("padding", 0, 0)});
     }},
    {"relu", [](LayerKeys&, Site& site) { site.add<ReLU>(); }},
    {"residual",
     [](LayerKeys& keys, Site& site) {
       Residual block;
       Site inside{block, site.sample, site.plan};
       add_layers(keys["layers"], inside);
       site.add<Residual>(std::move(block));
     }},
    {"sigmoid", [](LayerKeys&, Site& site) { site.add<Apply>(sigmoid); }},
    {"tanh",
     [](LayerKeys&, Site& site) { site.add<Apply>(static_cast<Tensor (*)(const Tensor&)>(tanh)); }},
};

void add_layers(toml::node_view<const toml::node> list, Site& site) {
  if (!list.is_array_of_tables())
    fail(R"('layers' must be a list such as [{{type = "flatten"}}, {{type = "linear"}}])");
  for (const toml::node& node : *list.as_array()) {
    try {
      LayerKeys keys(*node.as_table());
      const auto type = layer_types.find(keys["type"].value_or(""));
      if (type == layer_types.end())
        fail("'type' must be one of: {}",
             listed(layer_types, [](const auto& entry) { return entry.first; }));
      type->second(keys, site);
      keys.refuse_others();
    } catch (const Error& error) {
      fail("the layer on line {}: {}", node.source().begin.line, error.what());
    }
  }
}

}  // namespace
}  // namespace architectures

Sequential model_from_toml(std::string_view text, const Shape& input, std::int64_t classes,
                           std::uint64_t seed) {
  toml::table document;
  try {
    document = toml::parse(text);
  } catch (const toml::parse_error& error) {
    fail("line {}: {}", error.source().begin.line, error.description());
  }
  const NoGrad no_grad;
  architectures::Blueprint plan{input, classes, Random(seed)};
  Sequential model;
  architectures::Site site{model, zeros(input.batched(1)), plan};
  architectures::LayerKeys keys(document);
  architectures::add_layers(keys["layers"], site);
  keys.refuse_others();
  if (site.sample.shape() != Shape{1, classes}) {
    fail(
        "the layers end in {}, and the task needs [{}]; a last linear layer without 'outputs' "
        "gives that",
        site.sample[0].shape(), classes);
  }
  return model;
}

}  // namespace stoker
