#include "report/html/page.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/build_info.hpp"
#include "core/text.hpp"
#include "core/text_file.hpp"
#include "report/html/figure_json.hpp"
#include "report/html/scripts.hpp"

namespace cowatt::html {
namespace {

constexpr std::size_t kMostUnfoldedRows = 14;

/// The browser itself then refuses every request, and `eval`.
constexpr std::string_view kPolicy =
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:; "
    "base-uri 'none'; form-action 'none'";

std::string escaped_lines(std::string_view text) {
  std::string html;
  for (const char letter : text) {
    switch (letter) {
      case '&':
        html += "&amp;";
        break;
      case '<':
        html += "&lt;";
        break;
      case '>':
        html += "&gt;";
        break;
      case '"':
        html += "&quot;";
        break;
      default:
        html += letter;
    }
  }
  return html;
}

std::string escaped(std::string_view text) { return escaped_lines(printable(repaired_utf8(text))); }

std::string badge(const std::string& origin) {
  const std::string_view kind = origin.find("simulated") != std::string::npos ? "simulated"
                                : origin.starts_with("measured")              ? "measured"
                                                                              : "predicted";
  return origin.empty()
             ? ""
             : fmt::format(R"( <span class="origin {}">{}</span>)", kind, escaped(origin));
}

std::string block_html(const Paragraph& paragraph) {
  return fmt::format("<p>{}</p>\n", escaped(paragraph.text));
}

std::string block_html(const Figure& figure) {
  return fmt::format(R"(<figure id="{0}"{1}>
<div class="head"><h3>{2}{3}</h3>
<span class="saves"><button data-save="svg">Save SVG</button> <button data-save="csv">Save CSV</button></span></div>
<div class="chart" role="img" aria-label="{2}"></div>
<figcaption>{4}</figcaption>
<script type="application/json">{5}</script>
</figure>
)",
                     escaped(figure.id), figure.half_width ? R"( class="half")" : "",
                     escaped(figure.title), badge(figure.origin), escaped(figure.caption),
                     embedded_json(figure));
}

std::string block_html(const Table& table) {
  const auto cell = [&](std::string_view tag, std::size_t column, const std::string& text) {
    const bool right =
        column < table.columns.size() && table.columns[column].align == TextTable::Align::right;
    return fmt::format("<{0}{1}>{2}</{0}>", tag, right ? R"( class="number")" : "", escaped(text));
  };
  std::string html = fmt::format("<details{}><summary><h3>{}{}</h3></summary>\n<table>\n",
                                 table.rows.size() > kMostUnfoldedRows ? "" : " open",
                                 escaped(table.title), badge(table.origin));
  if (!table.columns.empty()) {
    html += "<thead><tr>";
    for (std::size_t i = 0; i < table.columns.size(); ++i) {
      html += cell("th", i, table.columns[i].heading);
    }
    html += "</tr></thead>\n";
  }
  for (const std::vector<std::string>& row : table.rows) {
    html += "<tr>";
    for (std::size_t i = 0; i < row.size(); ++i) {
      html += cell(i == 0 && table.columns.empty() ? "th" : "td", i, row[i]);
    }
    html += "</tr>\n";
  }
  return html + "</table></details>\n";
}

std::string header_html(const Page& page) {
  std::string html = fmt::format(R"(<header>
<p class="subject"><b>cowatt</b> {}</p>
<h1>{}</h1>
<p class="lead">{} {}</p>
<dl>
)",
                                 escaped(page.subject), escaped(page.headline), badge(page.origin),
                                 escaped(page.lead));
  for (const Highlight& highlight : page.highlights) {
    html += fmt::format("<div><dt>{}</dt><dd><b>{}</b> {}<br>{}</dd></div>\n",
                        escaped(highlight.label), escaped(highlight.value),
                        escaped(highlight.interval), escaped(highlight.detail));
  }
  html += "</dl>\n";
  for (const std::string& caution : page.cautions) {
    html += fmt::format("<p class=\"caution\"><b>Warning:</b> {}</p>\n", escaped(caution));
  }
  html += "<nav>\n";
  for (const Section& section : page.sections) {
    if (!section.blocks.empty()) {
      html += fmt::format("<a href=\"#{}\">{}</a>\n", escaped(section.id), escaped(section.title));
    }
  }
  return html + "</nav>\n</header>\n";
}

std::string footer_html() {
  return fmt::format(R"(<footer>
<details><summary>Made by cowatt {}. The charts are drawn by Vega, with parts of D3; open for their licences.</summary>
<pre>D3: Copyright Mike Bostock, under the ISC and BSD-3-Clause licences below.

Vega:
{}</pre></details>
</footer>
)",
                     kVersion, escaped_lines(web_file("vega-licence")));
}

}  // namespace

std::string page_html(const Page& page) {
  require_vega();
  std::string html =
      fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>cowatt: {}</title>
<style>
{}</style>
</head>
<body>
{}<noscript><p>The charts need JavaScript. The text and the tables do not.</p></noscript>
<main>
)",
                  kPolicy, escaped(page.subject), web_file("page.css"), header_html(page));
  std::set<std::string> charts;
  for (const Section& section : page.sections) {
    if (section.blocks.empty()) {
      continue;
    }
    html += fmt::format("<section id=\"{}\">\n<h2>{}</h2>\n", escaped(section.id),
                        escaped(section.title));
    for (const Block& block : section.blocks) {
      html += std::visit([](const auto& part) { return block_html(part); }, block);
      if (const auto* figure = std::get_if<Figure>(&block)) {
        charts.insert(figure->chart);
      }
    }
    html += "</section>\n";
  }
  return html + "</main>\n" + footer_html() + scripts_html(charts) + "</body>\n</html>\n";
}

}  // namespace cowatt::html
