// Structs are written member by member: numbers as they lie in a little-endian machine, lists and
// text after a 32-bit count, and variants and options after a byte that says which.
#include <stoker/device/remote/protocol.h>

#include <boost/pfr/core.hpp>

#include <bit>

namespace stoker::remote {
namespace {

static_assert(std::endian::native == std::endian::little);

// An enum that is missing here fails the build.
constexpr auto last_of(DType) { return static_cast<DType>(dtype_count - 1); }
constexpr auto last_of(Precision) { return Precision::BFloat16; }
constexpr auto last_of(primitive::MapOp) { return primitive::MapOp{primitive::map_op_count - 1}; }
constexpr auto last_of(primitive::CompareOp) { return primitive::CompareOp::LessEqual; }
constexpr auto last_of(primitive::ReduceOp) { return primitive::ReduceOp::ArgMax; }
constexpr auto last_of(RemoteError::Kind) { return RemoteError::Kind::Failed; }

template <class T>
concept Variant = requires { std::variant_size<T>::value; };

template <class T>
concept Option = std::same_as<T, std::optional<typename T::value_type>>;

template <class T>
void put(std::string& message, const T& value) {
  if constexpr (std::is_scalar_v<T>) {
    message.append(reinterpret_cast<const char*>(&value), sizeof(value));
  } else if constexpr (Variant<T>) {
    put(message, static_cast<std::uint8_t>(value.index()));
    std::visit([&](const auto& chosen) { put(message, chosen); }, value);
  } else if constexpr (Option<T>) {
    put(message, value.has_value());
    if (value) put(message, *value);
  } else if constexpr (std::same_as<T, std::string_view>) {
    put(message, static_cast<std::uint32_t>(value.size()));
    message += value;
  } else if constexpr (std::ranges::range<T>) {
    put(message, static_cast<std::uint32_t>(std::ranges::size(value)));
    for (const auto& item : value) put(message, item);
  } else if constexpr (!std::is_empty_v<T>) {
    boost::pfr::for_each_field(value, [&](const auto& member) { put(message, member); });
  }
}

std::string_view take_bytes(std::string_view& message, std::size_t count) {
  require(count <= message.size(), "a message ends too soon");
  return std::exchange(message, message.substr(count)).substr(0, count);
}

template <class T>
T take(std::string_view& message);

std::uint8_t take_choice(std::string_view& message, std::size_t choices) {
  const auto choice = take<std::uint8_t>(message);
  require(choice < choices, "a message has the code {}, where there are {}", choice, choices);
  return choice;
}

template <class T>
T take(std::string_view& message) {
  T value{};
  if constexpr (std::same_as<T, bool>) {
    value = take_choice(message, 2) == 1;
  } else if constexpr (std::is_enum_v<T>) {
    value = T{take_choice(message, std::to_underlying(last_of(value)) + 1)};
  } else if constexpr (std::is_scalar_v<T>) {
    take_bytes(message, sizeof(value)).copy(reinterpret_cast<char*>(&value), sizeof(value));
  } else if constexpr (Variant<T>) {
    const auto choice = take_choice(message, std::variant_size_v<T>);
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      ((choice == I ? void(value = take<std::variant_alternative_t<I, T>>(message)) : void()), ...);
    }(std::make_index_sequence<std::variant_size_v<T>>());
  } else if constexpr (Option<T>) {
    if (take<bool>(message)) value = take<typename T::value_type>(message);
  } else if constexpr (std::same_as<T, std::string_view>) {
    value = take_bytes(message, take<std::uint32_t>(message));
  } else if constexpr (std::ranges::range<T>) {
    // Nothing is reserved, so a count that lies costs nothing.
    auto left = take<std::uint32_t>(message);
    require(!std::same_as<T, Shape> || left <= max_rank, "a message has a tensor of {} axes", left);
    for (; left > 0; --left) value.push_back(take<std::ranges::range_value_t<T>>(message));
  } else if constexpr (!std::is_empty_v<T>) {
    boost::pfr::for_each_field(value, [&]<class M>(M& member) { member = take<M>(message); });
  }
  return value;
}

}  // namespace

void append(std::string& message, const Request& request) { put(message, request); }
void append(std::string& message, const Reply& reply) { put(message, reply); }

Request take_request(std::string_view& message) { return take<Request>(message); }
Reply take_reply(std::string_view& message) { return take<Reply>(message); }

}  // namespace stoker::remote
