#pragma once

#include <stoker/dataset/source.h>

/// For sources that are made of other sources.
namespace stoker {

/// Reads `inner[row]` for each row. A `SampleError` for one of them gains the number `outer[row]`.
void read_renumbered(const Source& source, std::span<const std::int64_t> inner,
                     std::span<const std::int64_t> outer, RowSink& sink,
                     const std::stop_token& stop);

/// A source whose fields are matched by name to those of another schema, as are its classes.
class FieldMatch {
 public:
  /// Fields that `outer` lacks are left out.
  FieldMatch(const Schema& inner, const Schema& outer);

  /// Passes what the inner source puts on to a sink for the outer schema, `first_row` rows down.
  class Sink final : public RowSink {
   public:
    /// `indices` are those that are read, for errors.
    Sink(const FieldMatch& match, std::span<const std::int64_t> indices, RowSink& outer,
         std::size_t first_row = 0)
        : match_(match), indices_(indices), outer_(outer), first_row_(first_row) {}

    bool wants(std::size_t field) const override;
    void put(std::size_t field, std::size_t row, const std::byte* value) override;
    void put_all(std::size_t field, std::span<const std::byte* const> values) override;
    void put_tensor(std::size_t field, std::size_t row, const Field& expected,
                    const Tensor& value) override;
    void put_string(std::size_t field, std::size_t row, const Field& expected,
                    std::string_view value) override;
    std::byte* room_for_file(std::size_t field, std::size_t row, std::int64_t bytes) override;

   private:
    const FieldMatch& match_;
    std::span<const std::int64_t> indices_;
    RowSink& outer_;
    std::size_t first_row_;
  };

 private:
  struct Pair {
    Field inner;
    Field outer = {};
    std::optional<std::size_t> place = {};  // Among the outer fields.
    bool is_alike = false;                  // So that its bytes go on as they are.
    std::vector<std::int64_t> labels = {};  // The outer number of each class, if they differ.
  };

  std::vector<Pair> pairs_;
};

}  // namespace stoker
