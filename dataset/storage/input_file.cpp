#include <stoker/dataset/internal/text.h>
#include <stoker/dataset/storage/input_file.h>
#include <stoker/device/internal/fail.h>
#include <stoker/device/interrupt.h>

#include <isa-l/igzip_lib.h>
#include <zstd.h>

#include <algorithm>
#include <utility>

namespace stoker {

/// Unpacks one stream after another, since files are often joined with `cat`.
class InputFile::Codec {
 public:
  struct Step {
    std::size_t taken;
    std::size_t given;
    bool is_sound;
  };

  virtual ~Codec() = default;
  virtual const char* name() const = 0;
  virtual Step unpack(std::string_view input, std::span<char> output) = 0;

  bool is_between_streams = false;
};

namespace {

constexpr std::string_view gzip_start = "\x1f\x8b\x08";

class Gzip final : public InputFile::Codec {
 public:
  explicit Gzip(int framing = ISAL_GZIP) : framing_(framing) { isal_inflate_init(&state_); }

  std::uint32_t checksum() const { return state_.crc; }

  const char* name() const override { return "gzip"; }
  Step unpack(std::string_view input, std::span<char> output) override {
    if (is_between_streams) {
      // Tapes and some archivers pad with zeros.
      const auto zeros = std::min(input.find_first_not_of('\0'), input.size());
      if (zeros > 0 || input.empty()) return {zeros, 0, true};
      isal_inflate_reset(&state_);
    }
    state_.crc_flag = framing_;
    state_.next_in = reinterpret_cast<std::uint8_t*>(const_cast<char*>(input.data()));
    state_.avail_in = input.size();
    state_.next_out = reinterpret_cast<std::uint8_t*>(output.data());
    state_.avail_out = output.size();
    const int status = isal_inflate(&state_);
    is_between_streams = state_.block_state == ISAL_BLOCK_FINISH;
    return {input.size() - state_.avail_in, output.size() - state_.avail_out,
            status == ISAL_DECOMP_OK};
  }

 private:
  int framing_;
  inflate_state state_{};
};

class Zstd final : public InputFile::Codec {
 public:
  Zstd() { ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax, 31); }  // As with --long.

  const char* name() const override { return "zstd"; }
  Step unpack(std::string_view input, std::span<char> output) override {
    if (is_between_streams && input.empty()) return {0, 0, true};
    ZSTD_inBuffer from{input.data(), input.size(), 0};
    ZSTD_outBuffer to{output.data(), output.size(), 0};
    const auto status = ZSTD_decompressStream(context_.get(), &to, &from);
    is_between_streams = status == 0;
    return {from.pos, to.pos, ZSTD_isError(status) == 0};
  }

 private:
  std::unique_ptr<ZSTD_DCtx, std::size_t (*)(ZSTD_DCtx*)> context_{ZSTD_createDCtx(),
                                                                   ZSTD_freeDCtx};
};

}  // namespace

bool is_compressed(std::string_view head) {
  // A plain TFRecord starts with a length, which may spell a gzip header that has no time.
  const bool is_gzip =
      head.starts_with(gzip_start) && (head.size() < 10 || value_at<std::uint32_t>(head, 4) != 0 ||
                                       head[3] != 0 || (head[8] & ~6) == 0);
  const auto start = value_at<std::uint32_t>(head);
  return is_gzip || start == ZSTD_MAGICNUMBER || start == ZSTD_MAGIC_SKIPPABLE_START;
}

std::string unpacked_name(std::string_view name) {
  const auto dot = std::min(name.rfind('.'), name.size());
  const std::string last = lower_case(name.substr(dot));
  const std::string stem(name.substr(0, dot));
  if (last == ".tgz" || last == ".tzst") return stem + ".tar";
  return last == ".gz" || last == ".gzip" || last == ".zst" || last == ".zstd" ? stem
                                                                               : std::string(name);
}

InputFile::InputFile(BlobPtr blob) : scanner_(std::move(blob)) {
  const auto head = scanner_.from(0, 10);
  if (!stoker::is_compressed(head)) return;
  codec_ =
      head.starts_with(gzip_start) ? std::unique_ptr<Codec>(new Gzip) : std::make_unique<Zstd>();
  unpacked_ = std::make_unique_for_overwrite<decltype(unpacked_)::element_type>();
}

InputFile::~InputFile() = default;

std::string_view InputFile::next() {
  while (true) {
    const auto input = scanner_.from(position_, codec_ ? 4096 : 1);
    if (!codec_) {
      position_ += std::ssize(input);
      return input;
    }
    detail::check_interrupt();
    const auto [taken, given, is_sound] = codec_->unpack(input, *unpacked_);
    position_ += static_cast<std::int64_t>(taken);
    if (!is_sound || (taken + given == 0 && !input.empty())) {
      fail("{} is damaged: its {} stream does not unpack", blob().name(), codec_->name());
    }
    if (given > 0 || (input.empty() && codec_->is_between_streams))
      return {unpacked_->data(), given};
    if (input.empty())
      fail("{} is cut short: its {} stream ends early", blob().name(), codec_->name());
  }
}

std::int64_t InputFile::read(std::span<std::byte> target) {
  std::size_t done = 0;
  while (done < target.size() && (!unread_.empty() || !(unread_ = next()).empty())) {
    const auto count = unread_.copy(reinterpret_cast<char*>(&target[done]), target.size() - done);
    unread_.remove_prefix(count);
    done += count;
  }
  return static_cast<std::int64_t>(done);
}

std::uint32_t inflate_member(const BlobPtr& blob, std::int64_t offset,
                             const std::function<void(std::string_view)>& take) {
  Scanner scanner(blob);
  const auto codec = std::make_unique<Gzip>(ISAL_GZIP_NO_HDR);
  std::string unpacked(1 << 18, '\0');
  while (!codec->is_between_streams) {
    const auto [taken, given, is_sound] = codec->unpack(scanner.from(offset, 4096), unpacked);
    if (!is_sound || (taken + given == 0 && !codec->is_between_streams))
      fail("{} is damaged: a member does not unpack", blob->name());
    offset += static_cast<std::int64_t>(taken);
    take({unpacked.data(), given});
  }
  return codec->checksum();
}

std::string unpacked_content(std::string stored, const std::string& name) {
  InputFile file(memory_blob(std::move(stored), {name}));
  std::string content;
  for (auto bytes = file.next(); !bytes.empty(); bytes = file.next()) {
    if (content.append(bytes).size() > 1 << 30) fail("{} unpacks to more than 1 GiB", name);
  }
  return content;
}

std::string unpacked_head(const BlobPtr& blob, std::int64_t most) {
  std::string head(most, '\0');
  head.resize(InputFile(blob).read(std::as_writable_bytes(std::span(head))));
  return head;
}

}  // namespace stoker
