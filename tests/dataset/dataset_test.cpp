#include "fixtures.h"

namespace stoker::test {
namespace {

TEST_CASE("tensors make a dataset, and a selection renumbers it") {
  const Dataset all =
      from_tensors({{"x", arange(12).reshape({2, 6}).transpose()}, {"label", arange(6)}});
  CHECK(all.get(4)["x"].to_vector() == Floats{4, 10});
  CHECK(read_labels(select(select(all, {5, 0, 3}), {2, 0})) == Integers{3, 5});
  CHECK_ERROR(all.get(6), "no sample 6 among 6");
  CHECK_ERROR(select(all, {-1}), "no sample -1");
  CHECK_ERROR(all.get(0)["y"], "no field 'y'; the fields are: x, label");
  CHECK_ERROR(from_tensors({{"a", zeros({3})}, {"b", zeros({4})}}),
              "'b' has 4 rows, and 'a' has 3");
}

TEST_CASE("transforms parse, and print as they parse") {
  CHECK(parse_transforms("normalize") == Transforms{Normalize{}});
  CHECK(parse_transforms(" normalize = 0.286 : 3.53e-1 ,") ==
        Transforms{Normalize{{0.286F}, {0.353F}}});
  const Transforms colour{Normalize{{0.1F, -0.2F, 1.0F / 3}, {1, 2, 1e-7F}}};
  CHECK(parse_transforms(to_string(colour)) == colour);
  CHECK_ERROR(parse_transforms("blur"), "unknown transform 'blur'");
  CHECK_ERROR(parse_transforms("normalize=0.5:x"), "'x' is not a number");
  for (const char* text :
       {"normalize=0.5", "normalize=0.5:0", "normalize=nan:1", "normalize=0.5,0.25"}) {
    CHECK_ERROR(parse_transforms(text), "as in normalize=0.5:0.25");
  }
}

TEST_CASE("measured statistics are each channel's own") {
  const Tensor pixels = Tensor::from<std::uint8_t>({0, 0, 51, 51, 255, 255, 51, 51}, {2, 2, 1, 2});
  CHECK(measure_normalize(from_tensors({{"image", pixels}})) == Normalize{{0.5F, 0.2F}, {0.5F, 1}});
  CHECK_ERROR(measure_normalize(from_tensors({{"image", full({2, 2}, NAN)}})),
              "sample 0 holds NaN");
}

TEST_CASE("safetensors keep every type and any layout") {
  const TemporaryFolder folder;
  Record tensors{{"scalar", full({}, 2)}, {"none", zeros({0, 3})}};
  for (int i = 0; i < dtype_count; ++i) {
    const auto dtype = static_cast<DType>(i);
    tensors.add(to_string(dtype), arange(15, dtype).reshape({3, 5}).transpose());
  }
  save_safetensors(folder.path() / "all", tensors);
  const Record loaded = load_safetensors(folder.path() / "all");
  CHECK(loaded.field_count() == tensors.field_count());
  for (const auto& [name, tensor] : tensors) {
    CHECK(loaded[name].dtype() == tensor.dtype());
    CHECK(difference(loaded[name], tensor) == 0);
  }
  CHECK_ERROR(save_safetensors(folder.path() / "no" / "folder", tensors), "cannot write");
}

TEST_CASE("an unaligned safetensors file is read, and a bad one is named") {
  const TemporaryFolder folder;
  const auto load = [&](const std::string& entry, const std::string& data) {
    const auto header = R"({"__metadata__":{},"x":)" + entry + '}';
    const auto length = std::string{static_cast<char>(header.size())} + std::string(7, 0);
    return load_safetensors(folder.write("file", length + header + data));
  };
  const std::string data{9, 0, 0, '\xc0', 0x3f};
  CHECK(load(R"({"dtype":"F32","shape":[1],"data_offsets":[1,5]})", data)["x"].item() == 1.5F);
  CHECK_ERROR(load(R"({"dtype":"F32","shape":[1],"data_offsets":[2,6]})", data),
              "cut short inside 'x'");
  CHECK_ERROR(load(R"({"dtype":"F32","shape":[9],"data_offsets":[1,5]})", data),
              "do not match its shape");
  CHECK_ERROR(load(R"({"dtype":"F32","shape":[1],"data_offsets":[-4,0]})", data), "are no sizes");
  CHECK_ERROR(load(R"({"dtype":"F8_E4M3","shape":[],"data_offsets":[0,1]})", data),
              "unsupported type");
  CHECK_ERROR(load("[]", data), "file is not a valid safetensors file");
  CHECK_ERROR(load_safetensors(folder.write("text", "not weights at all")), "header does not fit");
}

}  // namespace
}  // namespace stoker::test
