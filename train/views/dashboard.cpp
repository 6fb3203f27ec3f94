#include <stoker/train/internal/curves.h>
#include <stoker/train/internal/terminal.h>
#include <stoker/train/views/dashboard.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <format>
#include <span>

namespace stoker {
namespace {

/// The training loss as a line of Braille dots, of which a cell has 2 x 4, and the validation's as
/// marks.
std::vector<std::string> loss_chart(const Curve& training, const Curve& validation,
                                    double last_step, int columns, int rows) {
  if (training.size() < 2) return {};
  double low = INFINITY;
  double high = -INFINITY;
  // The first losses would flatten the rest.
  for (const auto curve :
       {std::span(training).subspan(training.size() / 20), std::span(validation)}) {
    for (const auto& [step, loss] : curve) {
      low = std::min(low, loss);
      high = std::max(high, loss);
    }
  }
  const auto across = [&](double step) {
    return std::min(static_cast<int>(step / last_step * 2 * columns), 2 * columns - 1);
  };
  const auto down = [&](double loss) {
    return static_cast<int>(std::clamp((high - loss) / (high - low + 1e-30), 0.0, 1.0) *
                            (4 * rows - 1));
  };
  constexpr int mark = -1;
  constexpr std::array<std::array<int, 2>, 4> dot_bits{{{1, 8}, {2, 16}, {4, 32}, {64, 128}}};
  std::vector cells(rows, std::vector<int>(columns));
  for (std::size_t i = 1; i < training.size(); ++i) {
    const int x0 = across(training[i - 1].first);
    const int y0 = down(training[i - 1].second);
    const int dx = across(training[i].first) - x0;
    const int dy = down(training[i].second) - y0;
    for (int k = 0, length = std::max({dx, std::abs(dy), 1}); k <= length; ++k) {
      const int x = x0 + dx * k / length;
      const int y = y0 + dy * k / length;
      cells[y / 4][x / 2] |= dot_bits.at(y % 4).at(x % 2);
    }
  }
  for (const auto& [step, loss] : validation) cells[down(loss) / 4][across(step) / 2] = mark;
  std::vector<std::string> lines;
  for (int row = 0; row < rows; ++row) {
    const bool is_end = row == 0 || row == rows - 1;
    auto& line = lines.emplace_back(is_end ? std::format("{:9.3g} ┤", row == 0 ? high : low)
                                           : "          │");
    for (const int dots : cells[row]) {
      const std::string braille{'\xe2', static_cast<char>(0xa0 + dots / 64),
                                static_cast<char>(0x80 + dots % 64)};
      line += dots == mark ? "o" : dots == 0 ? " " : braille;
    }
  }
  return lines;
}

}  // namespace

struct Dashboard::State {
  using Clock = std::chrono::steady_clock;

  const History& history;
  DashboardOptions options;
  ProgressBar bar = {};
  std::optional<std::pair<Clock::time_point, std::int64_t>> first_seen =
      std::nullopt;  // With its steps.

  std::string label(const EpochMetrics& epoch) const {
    return std::format("Epoch {}{}", epoch.epoch + 1,
                       options.epochs > 0 ? std::format("/{}", options.epochs) : "");
  }

  /// Of the whole fit, with its validations and checkpoints, if its length is known.
  std::string time_left(const EpochMetrics& so_far, double share) {
    if (!first_seen) first_seen = {Clock::now(), so_far.steps};
    const auto steps = static_cast<double>(so_far.steps - first_seen->second);
    const double seconds = std::chrono::duration<double>(Clock::now() - first_seen->first).count();
    if (so_far.total_steps > 0)
      return steps == 0 ? ""
                        : duration_text(seconds / steps *
                                        static_cast<double>(so_far.total_steps - so_far.steps)) +
                              " left";
    return share > 0 ? duration_text(so_far.seconds * (1 - share) / share) + " left in the epoch"
                     : "";
  }
};

Dashboard::Dashboard(const History& history, DashboardOptions options)
    : state_(new State{history, std::move(options)}) {}

Dashboard::~Dashboard() = default;

void Dashboard::progress(const EpochMetrics& so_far, double share) {
  const auto [width, height] = state_->bar.room();
  if (width == 0) return;
  std::vector<std::string> below;
  if (width >= 40 && height >= 14) {
    const int columns = std::min(width - 13, 80);
    const Curve validation = figure_curve(state_->history, "val_loss", columns);
    const auto last_step = static_cast<double>(std::max(so_far.total_steps, so_far.steps));
    below =
        loss_chart(loss_curve(state_->history, so_far, columns), validation, last_step, columns, 8);
    below.push_back(std::format("step {}  rate {:.2g}  data wait {:.0f}%{}", grouped(so_far.steps),
                                so_far.learning_rate, 100 * so_far.data_wait,
                                validation.empty()
                                    ? ""
                                    : std::format("  o {} loss", state_->options.validation_name))
                        .substr(0, width - 1));
  }
  state_->bar.show(
      state_->label(so_far), share,
      std::format("loss {:.4f}  {} samples/s  {}", so_far.train_loss,
                  grouped(so_far.samples_per_second()), state_->time_left(so_far, share)),
      below);
}

void Dashboard::finished(const EpochMetrics& epoch) const {
  auto line = std::format("{}  loss {:.4f}", state_->label(epoch), epoch.train_loss);
  if (epoch.validation)
    line += std::format("  {} loss {:.4f}  {}", state_->options.validation_name,
                        epoch.validation->loss, headline(*epoch.validation));
  print_line(state_->options.lines,
             std::format("{}  {} samples/s", line, grouped(epoch.samples_per_second())));
}

std::string headline(const Evaluation& evaluation) {
  if (evaluation.perplexity) return std::format("perplexity {:.4g}", *evaluation.perplexity);
  if (evaluation.rmse) return std::format("RMSE {:.5g}", *evaluation.rmse);
  return evaluation.accuracy ? std::format("accuracy {:.2f}%", 100 * *evaluation.accuracy) : "";
}

}  // namespace stoker
