#include <stoker/dataset/record.h>
#include <stoker/device/internal/fail.h>

#include <algorithm>

namespace stoker {

std::string to_string(const Field& field) {
  const auto size_text = [](std::int64_t size) {
    return size == Field::any ? "?" : std::to_string(size);
  };
  return fmt::format("{} {} [{}]", field.name, to_string(field.dtype),
                     listed(field.shape, size_text));
}

Record::Record(std::initializer_list<Entry> entries) {
  for (const auto& [name, value] : entries) add(name, value);
}

void Record::add(std::string name, Tensor value) {
  if (contains(name)) fail("there are two fields named '{}'", name);
  entries_.emplace_back(std::move(name), std::move(value));
}

bool Record::contains(std::string_view name) const {
  return std::ranges::find(entries_, name, &Entry::first) != entries_.end();
}

const Tensor& Record::operator[](std::string_view name) const {
  const auto found = std::ranges::find(entries_, name, &Entry::first);
  if (found == entries_.end()) {
    fail("there is no field '{}'; the fields are: {}", name,
         listed(entries_, [](const Entry& entry) { return entry.first; }));
  }
  return found->second;
}

Tensor& Record::operator[](std::string_view name) {
  return const_cast<Tensor&>(std::as_const(*this)[name]);
}

RecordBatch RecordBatch::to(Device device) const {
  RecordBatch moved{{}, indices};
  for (const auto& [name, value] : *this) moved.add(name, value.to(device));
  return moved;
}

}  // namespace stoker
