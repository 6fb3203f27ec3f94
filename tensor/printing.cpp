#include <stoker/tensor/internal/state.h>

#include <format>
#include <ostream>

namespace stoker {
namespace {

constexpr std::int64_t most_shown_whole = 1000;
constexpr std::int64_t shown_at_each_end = 3;

std::string element_text(const Tensor& element) {
  if (element.dtype() == DType::Bool) return element.item<bool>() ? "true" : "false";
  if (is_floating(element.dtype())) return std::format("{:.6g}", element.item<double>());
  return std::to_string(element.item<std::int64_t>());
}

/// Writes the values with `write_element`, and the brackets and commas between them to `text`.
template <class WriteElement>
void write_rows(const Tensor& tensor, bool shorten, std::size_t indent, std::string& text,
                const WriteElement& write_element) {
  if (tensor.rank() == 0) {
    write_element(element_text(tensor));
    return;
  }
  const auto separator = tensor.rank() == 1 ? std::string(", ")
                                            : "," + std::string(tensor.rank() - 1, '\n') +
                                                  std::string(indent + 1, ' ');
  const auto size = tensor.size(0);
  text += '[';
  for (std::int64_t i = 0; i < size; ++i) {
    if (i > 0) text += separator;
    if (shorten && i == shown_at_each_end && size > 2 * shown_at_each_end) {
      text += "..." + separator;
      i = size - shown_at_each_end;
    }
    write_rows(tensor[i], shorten, indent + 1, text, write_element);
  }
  text += ']';
}

}  // namespace

std::string to_string(const Tensor& tensor) {
  if (!tensor.defined()) return "tensor(undefined)";
  std::string text = "tensor(";
  if (tensor.count() == 0) {
    text += "[]";
  } else {
    const Tensor host = tensor.detach().to(Device());
    const bool shorten = host.count() > most_shown_whole;
    std::size_t width = 0;
    std::string unused;
    write_rows(host, shorten, 0, unused,
               [&](const auto& cell) { width = std::max(width, cell.size()); });
    write_rows(host, shorten, text.size(), text,
               [&](const auto& cell) { text += std::format("{:>{}}", cell, width); });
  }
  return std::format("{}, {} {} on {})", text, to_string(tensor.dtype()), to_string(tensor.shape()),
                     to_string(tensor.device()));
}

std::ostream& operator<<(std::ostream& out, const Tensor& tensor) {
  return out << to_string(tensor);
}

}  // namespace stoker
