#include <stoker/dataset/image.h>
#include <stoker/dataset/internal/files.h>
#include <stoker/train/internal/svg_chart.h>
#include <stoker/train/views/html_report.h>

#include <openssl/evp.h>

#include <format>
#include <numeric>

namespace stoker {
namespace {

constexpr std::string_view page_start = R"(<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; font: 15px/1.45 system-ui, sans-serif }
body { max-width: 1040px; margin: 2em auto; padding: 0 1em; overflow-wrap: anywhere }
h2 { margin-top: 1.6em }
.row { display: flex; flex-wrap: wrap; gap: 1em 1.6em }
.score b { display: block; font-size: 1.5em }
.wide { overflow-x: auto }
figure { margin: 0; width: 490px; max-width: 100% }
figure.mistake { width: 150px; font-size: 13px }
img { width: 128px; height: 128px; object-fit: contain; image-rendering: pixelated; display: block }
small, .score { color: color-mix(in srgb, currentColor 75%, transparent) }
svg text { font-size: 11px; fill: currentColor }
polyline { fill: none; stroke: currentColor; stroke-width: 1.6 }
circle { fill: currentColor }
.grid { stroke: #8884 } .c0 { color: #2b7bd6 } .c1 { color: #e0701a }
table { border-collapse: collapse } th { text-align: left } td, th { padding: .15em .6em }
.facts th { padding-left: 0; white-space: nowrap; vertical-align: top }
.counts td { text-align: right; white-space: nowrap } .counts th { max-width: 14em; min-width: 1em }
.matrix thead th { writing-mode: vertical-rl; rotate: 180deg; max-height: 10em }
</style>
)";

std::string escaped(std::string_view text) {
  std::string html;
  for (const char c : text) {
    const bool is_markup = std::string_view(R"(<>&"')").contains(c);
    html += is_markup ? std::format("&#{};", int{c}) : std::string(1, c);
  }
  return html;
}

std::string base64(const std::string& bytes) {
  std::string text((bytes.size() + 2) / 3 * 4 + 1, '\0');
  text.resize(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                              reinterpret_cast<const unsigned char*>(bytes.data()),
                              static_cast<int>(bytes.size())));
  return text;
}

std::string class_name(const std::vector<std::string>& classes, std::size_t number) {
  return number < classes.size() ? escaped(classes[number]) : std::to_string(number);
}

std::string charts(const History& history) {
  constexpr std::size_t most = 200;
  const auto chart_of = [&](const std::string& name) {
    return svg_chart({{}, {name, figure_curve(history, name, most)}});
  };
  std::string html = svg_chart({{"training loss", loss_curve(history, {}, most)},
                                {"val_loss", figure_curve(history, "val_loss", most)}});
  for (const char* name : {"val_accuracy", "val_rmse", "val_perplexity"}) html += chart_of(name);
  Curve rates;
  for (const auto& epoch : history) {
    for (const CurvePoint& point : epoch.curve) rates.emplace_back(point.step, point.learning_rate);
  }
  html += svg_chart({{"learning_rate", rates}}) + chart_of("samples_per_second") +
          chart_of("data_wait");
  return "<h2>Curves</h2><div class=row>\n" + html + "</div>\n";
}

using Confusion = std::vector<std::vector<std::int64_t>>;

std::string confusion_matrix(const Confusion& counts, const std::vector<std::string>& classes) {
  std::string html =
      "<p>Each row is a true class, and each column a prediction.</p><div class=wide><table "
      "class='counts matrix'><thead><tr><td>";
  for (std::size_t i = 0; i < counts.size(); ++i) html += "<th>" + class_name(classes, i);
  html += "<tbody>";
  for (std::size_t i = 0; i < counts.size(); ++i) {
    const auto total = std::max<double>(std::reduce(counts[i].begin(), counts[i].end(), 0.0), 1);
    html += "\n<tr><th>" + class_name(classes, i);
    for (std::size_t k = 0; k < counts.size(); ++k) {
      const double strength = std::sqrt(static_cast<double>(counts[i][k]) / total) * 0.7;
      html += counts[i][k] == 0
                  ? "<td>"
                  : std::format("<td style='background:rgb({} / {:.2f})'>{}",
                                i == k ? "43 123 214" : "224 112 26", strength, counts[i][k]);
    }
  }
  return html + "</table></div>\n";
}

/// For more classes than a matrix can show.
std::string commonest_confusions(const Confusion& counts, const std::vector<std::string>& classes) {
  std::vector<std::tuple<std::int64_t, std::size_t, std::size_t>> pairs;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    for (std::size_t k = 0; k < counts.size(); ++k) {
      if (i != k && counts[i][k] > 0) pairs.emplace_back(-counts[i][k], i, k);
    }
  }
  std::ranges::sort(pairs);
  pairs.resize(std::min<std::size_t>(pairs.size(), 40));
  std::string html = "<table><tr><th>True class<th>Taken for<th>Times";
  for (const auto& [times, truth, guess] : pairs)
    html += std::format("\n<tr><td>{}<td>{}<td>{}", class_name(classes, truth),
                        class_name(classes, guess), -times);
  return html + "</table>\n";
}

std::string worst_mistakes(const HtmlReport& report, const Evaluation& result) {
  std::string html;
  for (const auto& [index, target, prediction, severity] : result.mistakes) {
    const auto sample = report.describe ? report.describe(index)
                                        : HtmlReport::Sample{std::format("sample {}", index)};
    const auto name_of = [&](double number) {
      return class_name(report.classes, static_cast<std::size_t>(number));
    };
    const auto verdict = result.accuracy
                             ? std::format("<b>{}</b>, taken for {} ({:.0f}%)", name_of(target),
                                           name_of(prediction), 100 * severity)
                             : std::format("<b>{:.6g}</b>, taken for {:.6g}", target, prediction);
    const auto picture = sample.picture.defined()
                             ? std::format("<img alt='' src='data:image/png;base64,{}'>",
                                           base64(png_of(sample.picture)))
                             : "";
    html += std::format(
        "<figure class=mistake>{}<figcaption>{}<br><small>{}</small></figcaption></figure>\n",
        picture, verdict, escaped(sample.name));
  }
  return html.empty() ? "" : "<h2>The worst mistakes</h2><div class=row>\n" + html + "</div>\n";
}

}  // namespace

void HtmlReport::save(const std::filesystem::path& path, const History& history,
                      const std::optional<Evaluation>& result) const {
  std::string html =
      std::format("{0}<title>{1}</title><h1>{1}</h1>\n<div class=row>", page_start, escaped(title));
  for (const Metric& metric : result ? result->metrics() : std::vector<Metric>())
    html += std::format("<div class=score><b>{:.4g}</b>{}</div>", metric.value, metric.name);
  html += "</div>\n" + charts(history);
  if (result && !result->confusion.empty())
    html += "<h2>Confusion</h2>" + (result->confusion.size() <= 50
                                        ? confusion_matrix
                                        : commonest_confusions)(result->confusion, classes);
  if (result) html += worst_mistakes(*this, *result);
  if (!facts.empty()) html += "<h2>Settings</h2>";
  html += "<table class=facts>";
  for (const auto& [name, value] : facts)
    html += std::format("\n<tr><th>{}<td>{}", escaped(name), escaped(value));
  AtomicFile file(path);
  file.write(html + "</table></html>\n");
  file.commit();
}

}  // namespace stoker
