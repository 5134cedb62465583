#include "queue/run_folder.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "core/error.hpp"
#include "core/text.hpp"
#include "core/text_file.hpp"

namespace cowatt::queue {

namespace fs = std::filesystem;

std::string file_name_part(const std::string& text) {
  constexpr std::size_t kLongest = 40;
  std::string part;
  for (const char letter : text.substr(0, kLongest)) {
    if (std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_') {
      part += letter;
    } else if (!part.empty() && !part.ends_with('-')) {
      part += '-';
    }
  }
  part.erase(part.find_last_not_of('-') + 1);
  return part.empty() ? "job" : part;
}

RunFolders::RunFolders(fs::path root, const std::string& name, const std::string& identity)
    : root_(std::move(root)),
      prefix_(fmt::format("{}-{}-", file_name_part(name), fingerprint(identity).substr(8))) {}

void RunFolders::claim() {
  if (std::error_code failure; !fs::create_directories(root_, failure) && failure) {
    throw Error(
        Fault::input,
        fmt::format("cannot make the folder {}: {}", display_name(root_), failure.message()),
        "give --logs a folder that you can write to");
  }
  lock_ = Descriptor(root_ / ('.' + prefix_ + "lock"), O_WRONLY | O_CREAT);
  if (!lock_.try_lock()) {
    throw Error(Fault::input, "another cowatt is running this job list",
                "wait for it; to run the jobs a second time at once, give --logs another folder");
  }
}

std::int64_t RunFolders::last_number() const {
  std::int64_t most = 0;
  std::error_code failure;
  for (fs::directory_iterator at(root_, failure), end; !failure && at != end;
       at.increment(failure)) {
    if (const std::string name = at->path().filename(); name.starts_with(prefix_)) {
      most = std::max(most, parse_integer(name.substr(prefix_.size())).value_or(0));
    }
  }
  return most;
}

fs::path RunFolders::last() const {
  const std::int64_t number = last_number();
  return number > 0 ? root_ / (prefix_ + std::to_string(number)) : fs::path();
}

fs::path RunFolders::next() const { return root_ / (prefix_ + std::to_string(last_number() + 1)); }

}  // namespace cowatt::queue
