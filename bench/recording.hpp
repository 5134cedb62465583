#pragma once

#include "core/error.hpp"
#include "guarded.hpp"
#include "plan/trial_selection.hpp"
#include "store/trial_table.hpp"

namespace cowatt::bench {

/// Calls `body` with the trials of the table named on the command line. Returns the exit status.
template <typename Body>
int on_recording(int argc, char** argv, Body body) noexcept {
  return guarded([&] {
    if (argc != 2) {
      throw Error(Fault::input, "no trial table given", "try examples/h200-study.csv");
    }
    body(read_trial_table(argv[1]));
  });
}

}  // namespace cowatt::bench
