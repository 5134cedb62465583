#pragma once

#include <string>

#include "core/error.hpp"

namespace cowatt::test {

/// "cause -> remedy" of the error that `action` throws. If it throws none, or one that blames
/// another fault, a text that matches no expectation about the message.
template <typename Action>
std::string error_of(Fault fault, Action action) {
  try {
    static_cast<void>(action());
  } catch (const Error& error) {
    if (error.fault() != fault) {
      return "<fault " + std::to_string(static_cast<int>(error.fault())) + ">";
    }
    return std::string(error.what()) + " -> " + error.remedy();
  }
  return "<nothing thrown>";
}

}  // namespace cowatt::test
