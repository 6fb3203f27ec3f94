#include <stoker/dataset/formats/classes.h>
#include <stoker/dataset/synthetic.h>
#include <stoker/device/internal/fail.h>
#include <stoker/device/kernels/convert.h>
#include <stoker/tensor/random.h>

#include <format>

namespace stoker {
namespace {

class Noise final : public Source {
 public:
  Noise(Schema schema, const SyntheticOptions& options)
      : Source(std::move(schema)), limit_(options.classes), seed_(options.seed) {}

  void read(std::span<const std::int64_t> indices, RowSink& sink,
            const std::stop_token& /*stop*/) const override {
    for (std::size_t number = 0; number < schema().fields.size(); ++number) {
      if (!sink.wants(number)) continue;
      const Field& field = schema().fields[number];
      const auto memory = Device().backend().allocate(round_up(field.bytes(), 8));
      // The key keeps these apart from the draws of a loader with the same seed.
      const Random draws = Random(seed_).fork(~(number + 1));
      for (std::size_t row = 0; row < indices.size(); ++row) {
        draw(field, draws.fork(indices[row]), memory->address);
        sink.put(number, row, memory->address);
      }
    }
  }

  std::string fingerprint() const override {
    return std::format(
        "noise {} {} {}", seed_, limit_,
        listed(schema().fields, [](const Field& field) { return to_string(field.shape); }));
  }

 private:
  void draw(const Field& field, Random random, std::byte* memory) const {
    const auto count = field.shape.count();
    if (field.dtype == DType::UInt8 && field.name != "label") {
      std::generate_n(reinterpret_cast<std::uint64_t*>(memory), ceil_div(count, 8),
                      [&] { return random.bits(); });
      return;
    }
    visit_dtype(field.dtype, [&]<class T>(T) {
      std::generate_n(reinterpret_cast<T*>(memory), count, [&] {
        if constexpr (std::integral<T>) {
          const std::int64_t top = std::numeric_limits<T>::max();
          return static_cast<T>(random.below(std::min(limit_ - 1, top) + 1));
        } else {
          return kernels::convert<T>(static_cast<float>(random.bits() >> 40) * 0x1p-24F);
        }
      });
    });
  }

  std::int64_t limit_;
  std::uint64_t seed_;
};

}  // namespace

Dataset synthetic(const SyntheticOptions& options) {
  if (options.size < 0 || options.size > most_samples) {
    fail("synthetic: the size is {}, and must be from 0 to {}", options.size, most_samples);
  }
  if (options.classes < 1 || options.classes > most_classes) {
    fail("synthetic: classes is {}, and must be from 1 to {}", options.classes, most_classes);
  }
  Schema schema{options.size, options.fields};
  Record names;
  for (const Field& field : options.fields) {
    names.add(field.name, {});
    field.bytes();  // It throws for a shape that no memory has.
  }
  for (std::int64_t i = 0; names.contains("label") && i < options.classes; ++i) {
    schema.classes.push_back(std::to_string(i));
  }
  return Dataset(std::make_shared<Noise>(std::move(schema), options));
}

}  // namespace stoker
