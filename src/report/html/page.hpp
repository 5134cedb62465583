#pragma once

#include <concepts>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "report/table.hpp"

/// A page as data, whatever its subject. Every string in it is plain text, never markup.
namespace cowatt::html {

/// A value in a figure's data: unknown, a flag, a number or text.
struct Cell {
  Cell() = default;
  template <std::same_as<bool> Flag>
  Cell(Flag flag) : value(flag) {}
  Cell(double number) : value(number) {}
  Cell(std::optional<double> number) : Cell(number ? Cell(*number) : Cell()) {}
  Cell(std::string text) : value(std::move(text)) {}
  Cell(std::string_view text) : Cell(std::string(text)) {}
  Cell(const char* text) : Cell(std::string(text)) {}

  std::variant<std::monostate, bool, double, std::string> value;
};

/// A chart with its data, which is also what "Save CSV" writes.
struct Figure {
  /// Unique in the page; it names the saved files.
  std::string id;
  /// web/charts/CHART.js draws it.
  std::string chart;
  std::string title;
  /// "measured", "predicted from measured trials" and the like.
  std::string origin;
  std::string caption;
  /// Two such figures in a row stand side by side.
  bool half_width = false;
  /// For the chart's script: its settings, and the names along an axis, in order.
  std::map<std::string, Cell> options;
  std::vector<std::string> categories;
  std::vector<std::string> columns;
  std::vector<std::vector<Cell>> rows;
};

/// A long one starts folded.
struct Table {
  std::string title;
  /// Empty if it holds no figures.
  std::string origin;
  /// With no headings, the first cell of each row is its heading.
  std::vector<TextTable::Column> columns;
  std::vector<std::vector<std::string>> rows;
};

struct Paragraph {
  std::string text;
};

using Block = std::variant<Paragraph, Figure, Table>;

struct Section {
  std::string id;
  std::string title;
  std::vector<Block> blocks;
};

/// A number in large type under the headline.
struct Highlight {
  std::string label;
  std::string value;
  /// "±0.02", or empty.
  std::string interval;
  std::string detail;
};

struct Page {
  /// "NVIDIA H200 · 12 workloads".
  std::string subject;
  /// The recommendation, in one sentence.
  std::string headline;
  /// Of the headline and the highlights.
  std::string origin;
  std::string lead;
  std::vector<Highlight> highlights;
  /// What a reader must know before trusting the figures. The page travels without stderr.
  std::vector<std::string> cautions;
  /// Those with no blocks are left out.
  std::vector<Section> sections;
};

/// Throws a machine error, with the remedy, if this program was built without Vega.
void require_vega();

/// One HTML document that needs no other file and may load none.
[[nodiscard]] std::string page_html(const Page& page);

}  // namespace cowatt::html
