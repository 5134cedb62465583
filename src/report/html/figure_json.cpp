#include "report/html/figure_json.hpp"

#include <fmt/core.h>

#include <cmath>

#include "core/text.hpp"
#include "core/text_file.hpp"

namespace cowatt::html {
namespace {

using Json = nlohmann::ordered_json;

/// Six digits are more than any sensor gives, and halve the size of a page.
Json number_json(double number) {
  if (!std::isfinite(number)) {
    return {};
  }
  if (std::abs(number) < 1e15 && number == std::floor(number)) {
    return static_cast<std::int64_t>(number);
  }
  return parse_number(fmt::format("{:.6g}", number)).value_or(number);
}

Json cell_json(const Cell& cell) {
  if (const auto* number = std::get_if<double>(&cell.value)) {
    return number_json(*number);
  }
  if (const auto* text = std::get_if<std::string>(&cell.value)) {
    return *text;
  }
  const auto* flag = std::get_if<bool>(&cell.value);
  return flag != nullptr ? Json(*flag) : Json();
}

/// An SVG file may hold no control characters.
void make_printable(Json& json) {
  if (json.is_string()) {
    json = printable(repaired_utf8(json.get<std::string>()));
  } else if (json.is_structured()) {
    for (Json& part : json) {
      make_printable(part);
    }
  }
}

Json figure_json(const Figure& figure) {
  Json rows = Json::array();
  for (const std::vector<Cell>& cells : figure.rows) {
    Json& row = rows.emplace_back();
    for (std::size_t i = 0; i < cells.size(); ++i) {
      row[figure.columns.at(i)] = cell_json(cells[i]);
    }
  }
  return {{"id", figure.id},
          {"title", figure.title},
          {"origin", figure.origin},
          {"rows", std::move(rows)}};
}

}  // namespace

Json figures_json(const Page& page) {
  Json figures = Json::array();
  for (const Section& section : page.sections) {
    for (const Block& block : section.blocks) {
      if (const auto* figure = std::get_if<Figure>(&block)) {
        figures.push_back(figure_json(*figure));
      }
    }
  }
  return figures;
}

std::string embedded_json(const Figure& figure) {
  Json json{{"chart", figure.chart},     {"origin", figure.origin},
            {"options", Json::object()}, {"categories", figure.categories},
            {"columns", figure.columns}, {"rows", Json::array()}};
  for (const auto& [name, value] : figure.options) {
    json["options"][name] = cell_json(value);
  }
  for (const std::vector<Cell>& cells : figure.rows) {
    Json& row = json["rows"].emplace_back(Json::array());
    for (const Cell& cell : cells) {
      row.push_back(cell_json(cell));
    }
  }
  make_printable(json);

  std::string text;
  for (const char letter : json.dump()) {
    if (letter == '<') {
      text += "\\u003c";
    } else {
      text += letter;
    }
  }
  return text;
}

}  // namespace cowatt::html
