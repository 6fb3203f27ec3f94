#include <stoker/dataset/arrow/readers.h>
#include <stoker/device/internal/fail.h>

#include <system_error>

namespace stoker::arrow {
namespace {

class StreamTable final : public TableFile {
 public:
  StreamTable(ArrowArrayStream& stream, const std::string& origin) {
    name = origin;
    const auto check = [&](int status) {
      if (status == 0) return;
      const char* reason = stream.get_last_error(&stream);
      fail("cannot read {}: {}", name,
           reason != nullptr ? reason : std::generic_category().message(status));
    };
    check(stream.get_schema(&stream, &schema));
    if (std::string_view(schema.format) != "+s")
      fail("the Arrow stream is one column, and must be a table");
    while (true) {
      auto batch = std::make_shared<Owned<ArrowArray>>();
      check(stream.get_next(&stream, batch.get()));
      if (batch->release == nullptr) break;
      if (batch->null_count > 0) fail("{} has rows that are null as a whole", name);
      groups.push_back({batch->length, 0});
      batches_.push_back(std::move(batch));
    }
  }

  Chunk read(std::size_t group, std::size_t column) const override {
    const auto& batch = batches_[group];
    return {{batch, batch->children[column]}, batch->offset};
  }

 private:
  std::vector<std::shared_ptr<const ArrowArray>> batches_;
};

}  // namespace

std::unique_ptr<TableFile> table_of(ArrowArrayStream& stream, const std::string& name) {
  return std::make_unique<StreamTable>(stream, name);
}

}  // namespace stoker::arrow
