#include <stoker/dataset/formats/shard_index.h>
#include <stoker/dataset/formats/shard_stream.h>
#include <stoker/dataset/formats/shard_values.h>
#include <stoker/dataset/formats/tfrecord.h>
#include <stoker/dataset/internal/archive_reader.h>
#include <stoker/dataset/internal/digest.h>
#include <stoker/dataset/permutation.h>
#include <stoker/dataset/storage/location.h>
#include <stoker/dataset/tables/columns.h>
#include <stoker/device/internal/fail.h>
#include <stoker/tensor/creation.h>

#include <deque>
#include <format>

namespace stoker {
namespace {

/// A TFRecord's record, or neighbouring members of a tar that have one key.
struct PackedSample {
  std::string origin;
  std::vector<std::pair<MemberName, std::string>> members = {};
  std::string record = {};

  Record decode(const TableOptions& options) const {
    using Use = MemberName::Use;
    std::map<std::string, std::pair<Tensor, Content>>
        values;  // Sorted, as members come in any order.
    const auto take = [&](const NamedValue& value) {
      if (!value.unheld.empty() || (value.is_on_request && options.columns.empty())) return;
      const Tensor copy = empty(
          is_string(value.content) ? Shape{std::ssize(value.bytes)} : value.shape, value.dtype);
      std::ranges::copy(bytes_of(value.bytes), copy.bytes().begin());
      if (!values.try_emplace(std::string(value.name), copy, value.content).second)
        fail("{} has two members for its '{}'", origin, value.name);
    };
    if (!record.empty()) decode_record(record, take);
    const bool has_plain = std::ranges::any_of(
        members, [](const auto& member) { return member.first.use == Use::Image; });
    for (const auto& [name, content] : members) {
      if (name.use == Use::Label) {
        const std::int64_t label = label_in(content, origin + ".cls");
        take(NamedValue::numbers("label", std::span(&label, 1), {}));
      } else if (name.use == Use::Other || (name.use == Use::OtherImage && has_plain)) {
        decode_member(
            name.extension, content, [&](auto) { return !options.columns.empty(); }, take);
      } else {
        take({name.use == Use::Mask ? "mask" : "image",
              content,
              DType::UInt8,
              {std::ssize(content)}});
      }
    }
    std::vector<std::string> names;
    names.reserve(values.size());
    for (const auto& [name, value] : values) names.push_back(name);
    Record fields;
    for (const auto& [field, column] : options.columns.empty()
                                           ? std::vector<ColumnName>(names.begin(), names.end())
                                           : options.columns) {
      const auto& [value, content] = values.at(names[find_column(names, column, origin)]);
      if (!match_column(options.drop, column)) fields.add(field, value, content);
    }
    return fields;
  }
};

class FilePass {
 public:
  virtual ~FilePass() = default;
  /// Null at the end.
  virtual std::shared_ptr<PackedSample> next() = 0;
};

class RecordPass final : public FilePass {
 public:
  explicit RecordPass(const BlobPtr& blob) : file_(blob) {}

  std::shared_ptr<PackedSample> next() override {
    auto record = next_record(file_, offset_);
    return record ? std::make_shared<PackedSample>(
                        PackedSample{file_.blob().name(), {}, std::move(*record)})
                  : nullptr;
  }

 private:
  InputFile file_;
  std::int64_t offset_ = 0;
};

class ShardPass final : public FilePass {
 public:
  explicit ShardPass(const BlobPtr& blob) : name_(blob->name()), tar_(blob) {}

  std::shared_ptr<PackedSample> next() override {
    while (!is_done_) {
      const auto member = tar_.next();
      is_done_ = !member;
      const auto name = member ? MemberName::of(member->name) : std::nullopt;
      if (!name) continue;
      if (member->offset < 0 || !member->link.empty())
        fail("{} has {} as a link, which a stream cannot follow", name_, member->name);
      const bool is_new = !sample_ || sample_->members[0].first.key != name->key;
      const auto whole = is_new ? std::exchange(sample_, std::make_shared<PackedSample>(
                                                             PackedSample{name_ + '/' + name->key}))
                                : nullptr;
      sample_->members.emplace_back(*name, tar_.content());
      if (whole) return whole;
    }
    return std::exchange(sample_, nullptr);
  }

 private:
  std::string name_;
  ArchiveReader tar_;
  std::shared_ptr<PackedSample> sample_;
  bool is_done_ = false;
};

/// Takes a sample from each of the open shards in turn.
class SetPass {
 public:
  SetPass(std::shared_ptr<const Opening> opening, bool are_tfrecords, std::optional<Random> random)
      : opening_(std::move(opening)), are_tfrecords_(are_tfrecords) {
    if (random) order_.emplace(opening_->files.size(), *random);
  }

  detail::Pending<Record> next(const std::stop_token& stop) {
    const Patience patience(stop);
    while (true) {
      for (; open_.size() < (order_ ? 8 : 1) && opened_ < opening_->files.size(); ++opened_) {
        const BlobPtr blob = opening_->files.open(order_ ? order_->at(opened_) : opened_);
        open_.emplace_back(are_tfrecords_ ? static_cast<FilePass*>(new RecordPass(blob))
                                          : new ShardPass(blob));
      }
      if (open_.empty()) return nullptr;
      auto pass = std::move(open_.front());
      open_.pop_front();
      if (const auto sample = pass->next()) {
        open_.push_back(std::move(pass));
        return detail::pending<Record>(
            [sample, opening = opening_] { return sample->decode(opening->options.table); });
      }
    }
  }

 private:
  std::shared_ptr<const Opening> opening_;
  bool are_tfrecords_;
  std::optional<Permutation> order_;
  std::int64_t opened_ = 0;
  std::deque<std::unique_ptr<FilePass>> open_;
};

}  // namespace

Stream<Record> stream_shards(const FileList& shards, bool are_tfrecords, const OpenOptions& options,
                             std::optional<std::uint64_t> seed) {
  Digest names;
  for (std::int64_t i = 0; i < shards.size(); ++i) names.add(file_name_of(shards.paths[i]));
  const auto opening =
      std::make_shared<const Opening>(Opening{shards.anchored(), {.table = options.table}});
  const auto open = [=](std::int64_t epoch) {
    const auto pass = std::make_shared<SetPass>(
        opening, are_tfrecords, seed ? std::optional(Random(*seed).fork(epoch)) : std::nullopt);
    return std::bind_front(&SetPass::next, pass);
  };
  return {open, std::format("{} {}", names.text(), seed ? std::to_string(*seed) : "in order"),
          options.classes};
}

}  // namespace stoker
