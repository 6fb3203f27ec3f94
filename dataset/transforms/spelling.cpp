#include <stoker/dataset/internal/text.h>
#include <stoker/dataset/transforms/rules.h>
#include <stoker/device/internal/fail.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <format>
#include <optional>

namespace stoker {
namespace {

using Numbers = std::vector<float>;

constexpr std::array<std::string_view, 3> interpolation_names{"nearest", "bilinear", "bicubic"};

/// Where a transform's arguments go: a size of one or two numbers, then others, then a word.
struct Slots {
  Size* size = nullptr;
  std::vector<std::variant<float*, int*>> numbers = {};
  std::vector<std::size_t> counts = {0};  // How many of those may be given.
  Interpolation* interpolation = nullptr;
};

template <class T>
Slots slots_of(T& t) {
  Slots slots;
  if constexpr (requires { t.size; }) slots.size = &t.size;
  if constexpr (requires { t.interpolation; }) slots.interpolation = &t.interpolation;
  const auto take = [&](std::vector<std::size_t> counts, auto&... numbers) {
    slots.counts = std::move(counts);
    slots.numbers = {&numbers...};
  };
  if constexpr (std::same_as<T, RandomErasing>) {
    take({0, 1, 3, 5, 6}, t.probability, t.scale.low, t.scale.high, t.ratio.low, t.ratio.high,
         t.value);
  } else if constexpr (std::same_as<T, RandomResizedCrop>) {
    take({0, 2, 4}, t.scale.low, t.scale.high, t.ratio.low, t.ratio.high);
  } else if constexpr (std::same_as<T, Affine>) {
    take({1, 2, 4, 5}, t.degrees, t.translate, t.scale.low, t.scale.high, t.shear);
  } else if constexpr (std::same_as<T, ColorJitter>) {
    take({1, 2, 3, 4}, t.brightness, t.contrast, t.saturation, t.hue);
  } else if constexpr (std::same_as<T, Rotate>) {
    take({1, 2}, t.degrees.low, t.degrees.high);
  } else if constexpr (std::same_as<T, MaxSide>) {
    take({1}, t.side);
  } else if constexpr (std::same_as<T, PaddedCrop>) {
    take({0, 1}, t.padding);
  } else if constexpr (std::same_as<T, Grayscale>) {
    take({0, 1}, t.channels);
  } else if constexpr (requires { t.probability; }) {
    take({0, 1}, t.probability);
  } else if constexpr (requires { t.alpha; }) {
    take({0, 1}, t.alpha);
  }
  return slots;
}

struct Spelling {
  std::string_view name;
  Transform blank;
  std::string_view usage;
};

const std::vector<Spelling>& spellings() {
  static const auto& all = *new std::vector<Spelling>{
      {"resize", Resize{}, "=SHORTER_SIDE or =HEIGHT:WIDTH"},
      {"max_side", MaxSide{}, "=LONGER_SIDE"},
      {"center_crop", CenterCrop{}, "=SIDE or =HEIGHT:WIDTH"},
      {"random_crop", RandomCrop{}, "=SIDE or =HEIGHT:WIDTH"},
      {"padded_crop", PaddedCrop{}, "=SIDE:PADDING or =HEIGHT:WIDTH:PADDING"},
      {"random_resized_crop", RandomResizedCrop{},
       "=SIDE or =HEIGHT:WIDTH, then if you like :LEAST_AREA:MOST_AREA up to 1, and "
       ":LEAST_RATIO:MOST_RATIO"},
      {"flip", Flip{}, " or =PROBABILITY"},
      {"vertical_flip", VerticalFlip{}, " or =PROBABILITY"},
      {"rotate", Rotate{}, "=DEGREES from 0 up, or =FROM:TO, then if you like :bilinear"},
      {"affine", Affine{},
       "=DEGREES:SHIFT:LEAST_SCALE:MOST_SCALE:SHEAR, or the first of those, then if you like "
       ":bilinear"},
      {"grayscale", Grayscale{}, ", or =3 for three channels"},
      {"random_grayscale", RandomGrayscale{}, " or =PROBABILITY"},
      {"color_jitter", ColorJitter{},
       "=BRIGHTNESS:CONTRAST:SATURATION:HUE, as in =0.4:0.4:0.4:0.1"},
      {"random_erasing", RandomErasing{},
       " or =PROBABILITY:LEAST_AREA:MOST_AREA:LEAST_RATIO:MOST_RATIO:VALUE, or the first of those"},
      {"trivial_augment", TrivialAugment{}, " or =bilinear"},
      {"normalize", Normalize{},
       " or the means and then as many positive deviations, as in normalize=0.5:0.25"},
      {"float32", ToType{DType::Float32}, ", float16 or bfloat16"},
      {"float16", ToType{DType::Float16}, " alone"},
      {"bfloat16", ToType{DType::BFloat16}, " alone"},
      {"channels_last", ChannelsLast{}, " alone"},
      {"mixup", MixUp{}, " or =ALPHA, above 0"},
      {"cutmix", CutMix{}, " or =ALPHA, above 0"},
  };
  return all;
}

const Spelling& spelling_of(const Transform& transform) {
  const auto same = std::ranges::find(spellings(), transform, &Spelling::blank);
  return same != spellings().end()
             ? *same
             : *std::ranges::find(spellings(), transform.index(),
                                  [](const Spelling& s) { return s.blank.index(); });
}

[[noreturn]] void refuse(std::string_view text, const Spelling& spelling) {
  fail("'{}' is wrong; write {}{}", text, spelling.name, spelling.usage);
}

/// Each gives false if the numbers do not fit.
bool assign(float* slot, float number) {
  *slot = number;
  return true;
}

bool assign(int* slot, float number) {
  if (!(std::abs(number) < 1e7F) || number != std::floor(number)) return false;
  *slot = static_cast<int>(number);
  return true;
}

bool assign(Normalize& normalize, const Numbers& numbers) {
  const auto middle = numbers.begin() + std::ssize(numbers) / 2;
  normalize = {{numbers.begin(), middle}, {middle, numbers.end()}};
  return true;
}

template <class T>
bool assign(T& transform, const Numbers& numbers) {
  const Slots slots = slots_of(transform);
  const auto allows = [&](std::size_t count) {
    return std::ranges::count(slots.counts, count) > 0;
  };
  const std::size_t sides = slots.size == nullptr ? 0 : allows(numbers.size() - 1) ? 1 : 2;
  if (!allows(numbers.size() - sides)) return false;
  bool fits = sides < 1 || assign(&slots.size->height, numbers[0]);
  fits &= sides < 2 || (assign(&slots.size->width, numbers[1]) && numbers[1] != 0);
  for (std::size_t i = sides; i < numbers.size(); ++i) {
    fits &=
        std::visit([&](auto* slot) { return assign(slot, numbers[i]); }, slots.numbers[i - sides]);
  }
  if constexpr (std::same_as<T, Rotate>) {
    if (numbers.size() == 1) transform.degrees = numbers[0];
  }
  return fits;
}

Transform parse_one(const std::string& item) {
  const auto name = split_trimmed(item, '=').front();
  const auto spelling = std::ranges::find(spellings(), name, &Spelling::name);
  if (spelling == spellings().end()) {
    fail("unknown transform '{}'; the transforms are: {} (with ':' between arguments)", name,
         listed(spellings(), [](const Spelling& s) { return s.name; }));
  }
  const auto equals = item.find('=');
  auto words = equals == std::string::npos ? std::vector<std::string>()
                                           : split_trimmed(item.substr(equals + 1), ':');
  Transform transform = spelling->blank;
  Interpolation* interpolation =
      std::visit([](auto& t) { return slots_of(t).interpolation; }, transform);
  if (interpolation != nullptr && !words.empty() &&
      std::ranges::count(interpolation_names, words.back()) > 0) {
    *interpolation = static_cast<Interpolation>(
        std::ranges::find(interpolation_names, words.back()) - interpolation_names.begin());
    words.pop_back();
  }
  Numbers numbers;
  for (const auto& word : words) {
    const char* end = word.data() + word.size();
    const auto [stop, error] = std::from_chars(word.data(), end, numbers.emplace_back());
    if (error != std::errc() || stop != end) {
      fail("in the transform '{}', '{}' is not a number{}", item, word,
           interpolation != nullptr ? ", nor one of " + listed(interpolation_names) : "");
    }
  }
  if (!std::visit([&](auto& t) { return assign(t, numbers); }, transform) || !is_valid(transform)) {
    refuse(item, *spelling);
  }
  return transform;
}

Numbers numbers_of(const Normalize& normalize) {
  Numbers numbers = normalize.mean;
  numbers.insert(numbers.end(), normalize.deviation.begin(), normalize.deviation.end());
  return numbers;
}

/// The fewest that give this transform back.
template <class T>
Numbers numbers_of(T transform) {
  const Slots slots = slots_of(transform);
  Numbers numbers;
  for (const auto count : slots.counts) {
    numbers.clear();
    if (slots.size != nullptr) numbers.push_back(slots.size->height);
    if (slots.size != nullptr && slots.size->width != 0) numbers.push_back(slots.size->width);
    for (std::size_t i = 0; i < count; ++i) {
      std::visit([&](auto* slot) { numbers.push_back(*slot); }, slots.numbers[i]);
    }
    if constexpr (std::same_as<T, Rotate>) {
      if (count == 1) numbers[0] = transform.degrees.high;
    }
    T parsed = std::get<T>(spelling_of(transform).blank);
    if constexpr (requires { parsed.interpolation; })
      parsed.interpolation = transform.interpolation;
    if (assign(parsed, numbers) && parsed == transform) break;
  }
  return numbers;
}

std::string spell(const CustomTransform& /*transform*/) { return "custom"; }

template <class T>
std::string spell(const T& transform) {
  std::string arguments;
  for (const float number : numbers_of(transform)) arguments += std::format(":{}", number);
  if constexpr (requires { transform.interpolation; }) {
    if (transform.interpolation != T{}.interpolation) {
      arguments +=
          std::format(":{}", interpolation_names.at(static_cast<int>(transform.interpolation)));
    }
  }
  if (!arguments.empty()) arguments[0] = '=';
  return std::string(spelling_of(transform).name) + arguments;
}

}  // namespace

Transforms parse_transforms(std::string_view text) {
  Transforms transforms;
  for (const auto& item : split_trimmed(text, ',')) {
    if (!item.empty()) transforms.push_back(parse_one(item));
  }
  check_transforms(transforms);
  return transforms;
}

std::string to_string(const Transforms& transforms) {
  std::string text;
  for (const auto& transform : transforms) {
    if (!text.empty()) text += ',';
    text += std::visit([](const auto& t) { return spell(t); }, transform);
  }
  return text;
}

void refuse_arguments(const Transform& transform) {
  refuse(to_string(Transforms{transform}), spelling_of(transform));
}

}  // namespace stoker
