#include <stoker/dataset/concept.h>
#include <stoker/dataset/index_map.h>
#include <stoker/dataset/internal/digest.h>
#include <stoker/dataset/internal/sampling.h>
#include <stoker/device/internal/fail.h>

#include <algorithm>
#include <memory>

namespace stoker::detail {

IndexMap IndexMap::listing(std::int64_t samples, std::vector<std::int64_t> indices) {
  for (const auto index : indices) check_index(index, samples);
  const auto list = std::make_shared<const std::vector<std::int64_t>>(std::move(indices));
  return {std::ssize(*list), [list](std::int64_t i) { return (*list)[i]; }};
}

IndexMap IndexMap::slicing(std::int64_t samples, std::int64_t start, std::int64_t stop,
                           std::int64_t step) {
  if (step < 1) fail("slice: the step is {} and must be positive", step);
  const auto within = [&](std::int64_t i) {
    return std::clamp<std::int64_t>(i < 0 ? i + samples : i, 0, samples);
  };
  return {ceil_div(std::max<std::int64_t>(within(stop) - within(start), 0), step),
          [first = within(start), step](std::int64_t i) { return first + i * step; }};
}

IndexMap IndexMap::repeating(std::int64_t samples, std::int64_t times) {
  const auto most = most_samples / std::max<std::int64_t>(samples, 1);
  if (times < 0 || times > most) fail("repeat: times is {}, and must be from 0 to {}", times, most);
  return {samples * times, [samples](std::int64_t i) { return i % samples; }};
}

IndexMap IndexMap::sliding(std::int64_t samples, std::int64_t length, std::int64_t step) {
  if (length < 1 || length > samples || step < 1) {
    fail(
        "sliding_windows: the length is {} and the step {}; both must be positive, and there are "
        "{} samples",
        length, step, samples);
  }
  return slicing(samples, 0, samples - length + 1, step);
}

IndexMap IndexMap::filtering(std::int64_t samples, const std::function<bool(std::int64_t)>& keeps) {
  std::vector<char> is_kept(samples);
  for_each_in_parallel(samples, [&](std::int64_t i) { is_kept[i] = static_cast<char>(keeps(i)); });
  std::vector<std::int64_t> indices;
  for (std::int64_t i = 0; i < samples; ++i) {
    if (is_kept[i] != 0) indices.push_back(i);
  }
  return listing(samples, std::move(indices));
}

std::string IndexMap::fingerprint(const std::string& of_dataset) const {
  Digest digest;
  digest.add(of_dataset);
  const auto step = ceil_div(size, 1 << 20);
  for (std::int64_t i = 0; i < size; i += step) digest.add(old_index(i));
  return digest.text();
}

Chain::Chain(const std::vector<std::int64_t>& sizes) {
  if (sizes.empty()) fail("there are no datasets to join");
  for (const auto added : sizes) {
    if (added > most_samples - size()) {
      fail("the datasets have over {} samples in all", most_samples);
    }
    starts_.push_back(size() + added);
  }
}

Chain::Place Chain::find(std::int64_t index) const {
  const auto part = std::ranges::upper_bound(starts_, index) - starts_.begin() - 1;
  return {static_cast<std::size_t>(part), index - starts_[part]};
}

std::int64_t zipped_size(const std::vector<std::int64_t>& sizes) {
  if (sizes.empty()) fail("there are no datasets to join");
  if (std::ranges::count(sizes, sizes[0]) != std::ssize(sizes)) {
    fail("zip: the datasets have {} samples; slice them to one size",
         listed(sizes, [](std::int64_t size) { return std::to_string(size); }));
  }
  return sizes[0];
}

std::string joint_fingerprint(const std::vector<std::string>& fingerprints) {
  Digest digest;
  for (const auto& fingerprint : fingerprints) digest.add(fingerprint);
  return digest.text();
}

}  // namespace stoker::detail
