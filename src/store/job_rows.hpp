#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/job_record.hpp"
#include "store/sqlite.hpp"

namespace cowatt {

/// In one transaction.
void write_jobs(const sqlite::Connection& connection, std::span<const JobRecord> records);
[[nodiscard]] std::vector<JobRecord> read_jobs(const sqlite::Connection& connection,
                                               const std::string& gpu);

}  // namespace cowatt
