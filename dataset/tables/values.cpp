#include <stoker/dataset/internal/digest.h>
#include <stoker/dataset/internal/sampling.h>
#include <stoker/dataset/tables/values.h>
#include <stoker/device/internal/fail.h>
#include <stoker/device/kernels/convert.h>

#include <cmath>
#include <cstring>
#include <format>
#include <numeric>

namespace stoker {
namespace {

class CellSink final : public RowSink {
 public:
  CellSink(const Dataset& dataset, const std::vector<std::size_t>& fields, const CellVisitor& visit)
      : fields_(dataset.fields()), slots_(fields_.size(), -1), visit_(visit) {
    for (std::size_t slot = 0; slot < fields.size(); ++slot)
      slots_[fields[slot]] = static_cast<int>(slot);
  }

  bool wants(std::size_t field) const override { return slots_[field] >= 0; }
  void put(std::size_t field, std::size_t row, const std::byte* value) override {
    show(field, row, value, fields_[field].shape.count());
  }
  void put_tensor(std::size_t field, std::size_t row, const Field& /*expected*/,
                  const Tensor& value) override {
    show(field, row, value.bytes().data(), value.count());
  }
  void put_string(std::size_t field, std::size_t row, const Field& /*expected*/,
                  std::string_view value) override {
    if (wants(field)) visit_(slots_[field], static_cast<std::int64_t>(row), {{}, value});
  }

 private:
  void show(std::size_t field, std::size_t row, const std::byte* elements, std::int64_t count) {
    if (!wants(field)) return;
    const Field& kind = fields_[field];
    numbers_.resize(count);
    for (std::int64_t i = 0, size = size_of(kind.dtype); i < count; ++i) {
      const double number = number_at(elements + i * size, kind.dtype);
      numbers_[i] = !is_time(kind.content) ? number
                    : number == static_cast<double>(INT64_MIN)
                        ? NAN
                        : number / (kind.content == Content::Microseconds ? 1e6 : 1e9);
    }
    visit_(slots_[field], static_cast<std::int64_t>(row), {numbers_, {}});
  }

  const std::vector<Field>& fields_;
  std::vector<int> slots_;
  const CellVisitor& visit_;
  std::vector<double> numbers_;
};

}  // namespace

bool CellValue::is_missing() const {
  return text.empty() &&
         std::ranges::all_of(numbers, [](double number) { return std::isnan(number); });
}

std::string values_fingerprint(const Dataset& dataset) {
  std::vector<std::size_t> fields(dataset.fields().size());
  std::iota(fields.begin(), fields.end(), 0);
  Digest digest;
  for (const auto index : spread_indices(dataset.size(), 1000)) {
    try {
      read_cells(dataset, fields, {&index, 1}, [&](auto, auto, const CellValue& value) {
        digest.add_bytes(std::as_bytes(value.numbers)).add(value.text.substr(0, 4096));
      });
    } catch (const SampleError&) {
      digest.add(index);  // It is reported when it is loaded.
    }
  }
  return digest.text();
}

double number_at(const std::byte* element, DType dtype) {
  return visit_dtype(dtype, [&]<class T>(T value) {
    std::memcpy(&value, element, sizeof(value));
    return kernels::convert<double>(value);
  });
}

double widened(const std::byte* element, DType dtype) {
  const double number = number_at(element, dtype);
  if (dtype == DType::Int64 && std::abs(number) >= 0x1p53) {
    fail(
        "it has an integer that its field, a float64 for the sake of gaps, cannot hold; leave that "
        "column out");
  }
  return number;
}

void copy_missing(std::byte* target, DType dtype, Content content) {
  if (!is_floating(dtype) && !is_time(content)) fail("it is null");
  visit_dtype(dtype, [&]<class T>(T) {
    const T none = is_time(content) ? kernels::convert<T>(INT64_MIN) : kernels::convert<T>(NAN);
    std::memcpy(target, &none, sizeof(none));
  });
}

std::string number_name(double value, DType dtype) {
  if (dtype == DType::Bool) return value != 0 ? "true" : "false";
  return dtype == DType::Float32 ? plain_number(static_cast<float>(value) + 0.0F)
                                 : plain_number(value + 0.0);
}

void read_cells(const Dataset& dataset, const std::vector<std::size_t>& fields,
                std::span<const std::int64_t> indices, const CellVisitor& visit,
                const std::stop_token& stop) {
  CellSink sink(dataset, fields, visit);
  dataset.source().read(indices, sink, stop);
}

void scan_cells(const Dataset& dataset, const std::vector<std::size_t>& fields,
                const CellVisitor& visit, std::int64_t most) {
  constexpr std::int64_t run = 4096;
  const auto count = fields.empty() ? 0 : std::min(most, dataset.size());
  std::vector<std::int64_t> indices;
  for (std::int64_t first = 0; first < count; first += run) {
    detail::check_interrupt();
    indices.resize(std::min(run, count - first));
    std::iota(indices.begin(), indices.end(), first);
    read_cells(dataset, fields, indices,
               [&](std::size_t slot, std::int64_t row, const CellValue& value) {
                 visit(slot, first + row, value);
               });
  }
}

}  // namespace stoker
