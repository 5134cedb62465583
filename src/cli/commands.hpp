#pragma once

#include <CLI/App.hpp>

namespace cowatt::cli {

// Each adds its subcommand, whose callback does the work and throws an `Error` on failure.
void add_study(CLI::App& app);
void add_plan(CLI::App& app);
void add_place(CLI::App& app);
void add_predict(CLI::App& app);
void add_report(CLI::App& app);
void add_doctor(CLI::App& app);
void add_workloads(CLI::App& app);
void add_export(CLI::App& app);
void add_import(CLI::App& app);

}  // namespace cowatt::cli
