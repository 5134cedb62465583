#include "report/html/scripts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "core/error.hpp"
#include "report/html/page.hpp"
#include "report/html/web_files.hpp"

namespace cowatt::html {
namespace {

constexpr std::string_view kVegaFolder = "vega/";

std::string script(std::string_view code) { return fmt::format("<script>\n{}</script>\n", code); }

/// Gives each module the surroundings of CommonJS, which all of them know.
std::string vega_modules() {
  std::string code = "const vegaModules = {};\n";
  for (const WebFile& file : web_files()) {
    if (file.name.starts_with(kVegaFolder)) {
      code += fmt::format(
          "(function (exports, module, require) {{\n{}\n}})(vegaModules['{}'] = {{}}, {{}}, "
          "name => vegaModules[name]);\n",
          file.text.substr(0, file.text.rfind("//# sourceMappingURL=")),
          file.name.substr(kVegaFolder.size()));
    }
  }
  return code;
}

}  // namespace

void require_vega() {
  if (std::ranges::none_of(
          web_files(), [](const WebFile& file) { return file.name.starts_with(kVegaFolder); })) {
    throw Error(Fault::machine, "this cowatt was built without Vega, which draws the charts",
                "install libjs-vega (scripts/setup does), and build again with scripts/build");
  }
}

std::string_view web_file(std::string_view name) {
  for (const WebFile& file : web_files()) {
    if (file.name == name) {
      return file.text;
    }
  }
  throw std::logic_error(fmt::format("{} is not embedded", name));
}

std::string scripts_html(const std::set<std::string>& charts) {
  std::string html = script(vega_modules()) + script(web_file("kit.js"));
  for (const std::string& chart : charts) {
    html += script(web_file(fmt::format("charts/{}.js", chart)));
  }
  return html + script(web_file("page.js"));
}

}  // namespace cowatt::html
