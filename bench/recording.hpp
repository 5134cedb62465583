#pragma once

#include <exception>
#include <iostream>

#include "core/error.hpp"
#include "plan/trial_selection.hpp"
#include "store/trial_table.hpp"

namespace cowatt::bench {

/// Calls `body` with the trials of the table named on the command line. Returns the exit status.
template <typename Body>
int on_recording(int argc, char** argv, Body body) noexcept {
  try {
    if (argc != 2) {
      throw Error(Fault::input, "no trial table given", "try examples/h200-study.csv");
    }
    body(read_trial_table(argv[1]));
    return 0;
  } catch (const Error& error) {
    std::cerr << error.what() << "\n  -> " << error.remedy() << '\n';
    return static_cast<int>(error.fault());
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}

}  // namespace cowatt::bench
