#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "support/errors.hpp"
#include "support/paths.hpp"
#include "workloads/user/study_file.hpp"

namespace cowatt::test {

/// `text` with its first `from` replaced by `to`.
inline std::string replaced(std::string text, std::string_view from, std::string_view to) {
  return text.replace(text.find(from), from.size(), to);
}

/// The raw bytes of `values`.
inline std::string raw(const std::vector<float>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)};
}

/// A library built from fixture.c.
inline std::filesystem::path fixture_library(const std::string& name) {
  return binary_dir() / "fixtures" / ("lib" + name + ".so");
}

/// A folder in which text is read as study.toml.
class StudyFolder : public ScratchFolder {
 public:
  [[nodiscard]] std::vector<Workload> read(const std::string& text) const {
    return read_study_file(write("study.toml", text));
  }

  [[nodiscard]] std::string refusal(const std::string& text) const {
    return error_of(Fault::input, [&] { return read(text); });
  }
};

}  // namespace cowatt::test
