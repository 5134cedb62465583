#pragma once

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <functional>
#include <string>
#include <vector>

#include "core/error.hpp"
#include "core/text.hpp"
#include "core/text_file.hpp"
#include "core/units.hpp"

namespace cowatt::cli {

/// An option whose text goes to `parse`. Its errors are given the option's name.
inline CLI::Option* add_parsed(CLI::App& command, const std::string& name, const std::string& type,
                               const std::string& help,
                               const std::function<void(const std::string&)>& parse) {
  const auto callback = [name, parse](const std::string& text) {
    try {
      parse(text);
    } catch (const Error& error) {
      throw error.at(name);
    }
  };
  return command.add_option_function<std::string>(name, callback, help)->type_name(type);
}

/// `target`, a double or an optional one, must stay in place until `command` has been parsed.
template <typename Target>
CLI::Option* add_positive(CLI::App& command, const std::string& name, Target& target,
                          const std::string& help, double most = 1e15) {
  return add_parsed(command, name, "N", help, [&target, most](const std::string& text) {
    const double number = parse_number(text).value_or(0);
    if (number < 1e-9 || number > most) {
      throw Error(Fault::input, fmt::format("'{}' is not a possible value", excerpt(text)),
                  fmt::format("give a number above 0 and at most {:g}, such as 1.5", most));
    }
    target = number;
  });
}

/// --device, for a command that takes any number of GPUs.
inline void add_devices(CLI::App& command, std::vector<std::string>& devices,
                        const std::string& help) {
  command.add_option("--device", devices, help)
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("GPU");
}

/// As `parse_duration`, for where a bare number might as well mean hours or milliseconds.
[[nodiscard]] inline double parse_span(const std::string& text) {
  if (parse_number(text)) {
    throw Error(Fault::input, fmt::format("'{}' has no unit", excerpt(text)),
                "give one, as in 100ms, 90s, 5min, 12h or 2d");
  }
  return parse_duration(text);
}

}  // namespace cowatt::cli
