#pragma once

#include <span>
#include <string>
#include <string_view>

namespace cowatt::cli {

/// Whether `-o output` means standard output.
[[nodiscard]] bool is_standard_output(std::string_view output);

/// Throws an input error if `-o output` is `store`, its journal, any other store, or
/// one of the `tables` being read. `example` is a better name to suggest, and `flag` the option.
void refuse_to_overwrite_trials(const std::string& output, const std::string& store,
                                std::span<const std::string> tables, std::string_view example,
                                std::string_view flag = "-o");

/// Throws an input error if `-o output` could not be written, so that no work is done in vain.
void require_writable(const std::string& output);

}  // namespace cowatt::cli
