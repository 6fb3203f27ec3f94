#include <stoker/dataset/record.h>
#include <stoker/device/internal/fail.h>

#include <algorithm>
#include <format>

namespace stoker {

std::string type_name(const Field& field) {
  if (is_time(field.content))
    return field.content == Content::Microseconds ? "datetime64[us]" : "datetime64[ns]";
  return !is_string(field.content)        ? to_string(field.dtype)
         : field.content == Content::Text ? "text"
                                          : "bytes";
}

std::string to_string(const Field& field) {
  const auto size_text = [](std::int64_t size) {
    return size == Field::any ? "?" : std::to_string(size);
  };
  if (is_string(field.content)) return field.name + ' ' + type_name(field);
  Shape shape = field.shape;
  if (field.content == Content::List) shape[0] = Field::any;
  return std::format("{} {} [{}]", field.name, type_name(field), listed(shape, size_text));
}

Record::Record(std::initializer_list<Entry> entries) {
  for (const auto& [name, value] : entries) add(name, value);
}

void Record::add(std::string name, Tensor value, Content content) {
  if (contains(name)) fail("there are two fields named '{}'", name);
  if (is_string(content)) strings_.emplace_back(name, content);
  entries_.emplace_back(std::move(name), std::move(value));
}

void Record::add_text(std::string name, std::string_view text, Content content) {
  add(std::move(name),
      Tensor::from(std::span(reinterpret_cast<const std::uint8_t*>(text.data()), text.size())),
      content);
}

Content Record::content(std::string_view name) const {
  const auto found = std::ranges::find(strings_, name, &std::pair<std::string, Content>::first);
  if (found == strings_.end()) return Content::Numbers;
  // A transform may have put its tokens in the text's place.
  const Tensor& value = (*this)[name];
  return value.dtype() == DType::UInt8 && value.rank() == 1 ? found->second : Content::Numbers;
}

std::string_view Record::text(std::string_view name) const {
  const Tensor& value = (*this)[name];
  if (!is_string(content(name))) fail("the field '{}' holds numbers, and no text", name);
  return {reinterpret_cast<const char*>(value.bytes().data()), value.bytes().size()};
}

const std::vector<std::string>& RecordBatch::texts(std::string_view name) const {
  const auto found = std::ranges::find(strings, name, &Strings::name);
  if (found == strings.end()) {
    fail("the batch has no text '{}'; its fields of text are: {}", name,
         listed(strings, [](const Strings& field) { return field.name; }));
  }
  return found->values;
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
  RecordBatch moved{{}, indices, strings};
  for (const auto& [name, value] : *this) moved.add(name, value.to(device));
  return moved;
}

}  // namespace stoker
