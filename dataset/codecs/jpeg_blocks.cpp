#include <stoker/dataset/codecs/jpeg_blocks.h>
#include <stoker/dataset/codecs/jpeg_codes.h>

#include <algorithm>
#include <tuple>

// Each step through a scan waits for the one before it, so several walkers take turns, each in a
// part of its own. All but the first start blindly, but Huffman codes soon fall into step: once a
// walker starts an MCU on the very bit at which the one before it does, the rest of its walk is
// true.
namespace stoker::image {
namespace {

constexpr int walker_count = 4;
constexpr int steps_at_once = 32;
constexpr int overlap_bits = 2048;  // Usually enough to fall into step.

struct Walker {
  std::int64_t position;
  std::size_t state;
  std::uint32_t* next_start;  // Where the start of the next block goes.
};

/// Steps through a scan with no branch but for long codes.
class Machine {
 public:
  Machine(const ScanBits& bits, std::span<const Scan::Block> mcu) : bits_(bits), mcu_(mcu) {
    Step* steps = nullptr;
    for (std::size_t block = 0; block < mcu.size(); ++block) {
      // Blocks that share their tables are neighbours.
      if (block == 0 || mcu[block].dc != mcu[block - 1].dc || mcu[block].ac != mcu[block - 1].ac) {
        steps = Scratch::take<Step>(3 * step_table_size);
        fill_dc_steps(*mcu[block].dc, steps);
        fill_ac_steps(*mcu[block].ac, steps + step_table_size, steps + 2 * step_table_size);
      }
      // Until the first step in this block, the state is one past the end of the block before it.
      const auto before = (block + mcu.size() - 1) % mcu.size();
      for (std::size_t done = 0; done < row; ++done) {
        const bool is_new = done >= DCTSIZE2;
        const auto state = (is_new ? before : block) * row + done;
        steps_[state] = steps + (is_new                              ? 0
                                 : done + most_in_a_step >= DCTSIZE2 ? 1
                                                                     : 2) *
                                    step_table_size;
        origins_[state] = block * row + (is_new ? 0 : done);
        ends_block_[state] = is_new ? 1 : 0;
      }
    }
  }

  Walker walker_at(std::int64_t position, std::uint32_t* starts) const {
    *starts = position;
    return {position, mcu_.size() * row - 1, starts + 1};
  }

  template <std::size_t Count>
  std::array<Walker, Count> advanced(std::array<Walker, Count> walkers) const {
    const ScanBits bits = bits_;
    for (int i = 0; i < steps_at_once; ++i) {
#pragma GCC unroll 4
      for (auto& [position, state, next_start] : walkers) {
        const Step* step = steps_[state] + (bits.at(position) >> (64 - step_index_bits));
        state = origins_[state];
        std::int64_t length = step->bits;
        std::size_t coefficients = step->coefficients;
        if (length == 0) [[unlikely]] {
          std::tie(length, coefficients) = long_step(position, state);
        }
        position += length;
        state += coefficients;
        *next_start = position;
        next_start += ends_block_[state];
      }
    }
    return walkers;
  }

 private:
  /// A state is `row` times the block of the MCU, plus the coefficients of it that are done.
  static constexpr std::size_t row = 2 * DCTSIZE2 + most_in_a_step;
  static constexpr std::size_t most_states = row * D_MAX_BLOCKS_IN_MCU;

  /// If there is no such code, it leads to just past the end of the scan.
  [[gnu::noinline, gnu::cold]] std::pair<std::int64_t, std::size_t> long_step(
      std::int64_t position, std::size_t state) const {
    const bool is_dc = state % row == 0;
    const Code code =
        find_code(is_dc ? *mcu_[state / row].dc : *mcu_[state / row].ac, bits_.at(position));
    if (code.length == 0) return {bits_.size + 1 - position, DCTSIZE2};
    const Step step = is_dc ? dc_step(code) : ac_step(code);
    return {step.bits, step.coefficients};
  }

  ScanBits bits_;
  std::span<const Scan::Block> mcu_;
  // For each state: its table, the state that a step counts from, and whether it is past a block.
  std::array<const Step*, most_states> steps_;
  std::array<std::uint16_t, most_states> origins_;
  std::array<std::uint8_t, most_states> ends_block_;
};

}  // namespace

const std::uint32_t* find_block_starts(const ScanBits& bits, std::span<const Scan::Block> mcu,
                                       std::int64_t count, double share) {
  const Machine machine(bits, mcu);
  const auto part =
      static_cast<std::int64_t>(share * static_cast<double>(bits.size) / walker_count);
  const auto room = count + 2 * steps_at_once + 1;
  std::array<std::uint32_t*, walker_count> found{};
  std::array<Walker, walker_count> walkers{};
  for (int w = 0; w < walker_count; ++w) {
    walkers[w] = machine.walker_at(w * part, found[w] = Scratch::take<std::uint32_t>(room));
  }
  const auto can_go_on = [&](int w) {
    return walkers[w].position <= bits.size && walkers[w].next_start - found[w] <= count;
  };

  for (bool has_more = true; has_more;) {
    const auto ahead = machine.advanced(walkers);
    has_more = false;
    for (int w = 0; w < walker_count; ++w) {
      if (can_go_on(w)) walkers[w] = ahead[w];
      has_more |= can_go_on(w) && walkers[w].position < (w + 1) * part + overlap_bits;
    }
  }

  // The first walker takes over what each other one found from where they meet, and goes on alone
  // where they do not.
  const auto go_on = [&] {
    if (walkers[0].position > bits.size) refuse_damaged("JPEG", "its data ends early");
    walkers[0] = machine.advanced(std::array{walkers[0]})[0];
  };
  const std::uint32_t* const last = found[0] + count;
  std::uint32_t* ours = found[0];
  for (int w = 1; w < walker_count; ++w) {
    for (const std::uint32_t* theirs = found[w]; theirs < walkers[w].next_start && ours < last;) {
      if (ours >= walkers[0].next_start) {
        go_on();
      } else if (*ours < *theirs) {
        ours += mcu.size();
      } else if (*ours > *theirs) {
        theirs += mcu.size();
      } else {
        walkers[0] = {
            walkers[w].position, walkers[w].state,
            std::copy_n(theirs, std::min(walkers[w].next_start - theirs, last + 1 - ours), ours)};
        break;
      }
    }
  }
  while (walkers[0].next_start <= last) go_on();
  if (*last > bits.size) refuse_damaged("JPEG", "its data ends early");
  return found[0];
}

}  // namespace stoker::image
