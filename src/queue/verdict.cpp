#include "queue/verdict.hpp"

#include <algorithm>
#include <csignal>
#include <fstream>
#include <initializer_list>

#include "core/text.hpp"
#include "core/units.hpp"

namespace cowatt::queue {
namespace {

/// Says "out of memory" for CUDA_ERROR_OUT_OF_MEMORY too.
std::string plain(std::string_view output) {
  std::string text = lower(output);
  std::ranges::replace(text, '_', ' ');
  return text;
}

bool mentions(const std::string& text, std::initializer_list<const char*> phrases) {
  return std::ranges::any_of(
      phrases, [&](const char* phrase) { return text.find(phrase) != std::string::npos; });
}

Verdict judge_timeout(const Job& job, const Circumstances& around) {
  constexpr double kClearlySlowed = 0.9;
  const double limit_s = job.timeout_s.value_or(0);
  if (around.company && around.solo_s && *around.solo_s < kClearlySlowed * limit_s) {
    return {State::victim, "other jobs slowed it until it passed its timeout"};
  }
  return {State::timeout, limit_s > 0 ? "it ran for over " + duration_text(limit_s) : ""};
}

}  // namespace

Verdict judge(const Job& job, std::optional<int> exit_code, const Circumstances& around,
              std::string_view output) {
  if (around.stopped == State::timeout) {
    return judge_timeout(job, around);
  }
  if (around.stopped == State::interrupted || (!around.stopped && !exit_code)) {
    return {State::interrupted, around.stopped ? "" : "it vanished without an exit code"};
  }
  if (!around.stopped && exit_code == 0) {
    return {};
  }
  const std::string text = plain(output);
  const auto blame = [](bool others, const char* theirs, const char* own) {
    return others ? Verdict{State::victim, theirs} : Verdict{State::failed, own};
  };
  if (mentions(text, {"out of memory", "outofmemory", "cudaerrormemoryallocation",
                      "resource exhausted", "status alloc failed", "status not initialized"})) {
    if (job.client.memory_limit_bytes && around.under_mps && !around.gpu_memory_short) {
      return {State::failed, "it ran out of memory within its memory_limit"};
    }
    if (!around.company && around.small_device) {
      return {State::victim, "it ran out of memory on a small device"};
    }
    return blame(around.company, "it ran out of memory beside other jobs",
                 "it ran out of memory, though alone");
  }
  if (around.server_fault ||
      (around.under_mps &&
       mentions(text, {"illegal memory access", "illegal address", "illegal instruction",
                       "unspecified launch failure", "misaligned address", "mps server",
                       "mps client", "error mps"}))) {
    return blame(around.company, "a GPU fault under MPS ended it, which may be a neighbour's",
                 "a GPU fault ended it");
  }
  if (around.company && mentions(text, {"busy or unavailable", "device unavailable"})) {
    return {State::victim, "the GPU takes one process at a time"};
  }
  if (around.company && around.gpu_memory_short) {
    return {State::victim, "it failed while the GPU's memory was full"};
  }
  if (around.host_memory_short && exit_code == 128 + SIGKILL) {
    return blame(around.company, "it was killed while jobs filled the host's memory",
                 "it was killed while the host's memory was full");
  }
  return {State::failed, ""};
}

std::string tail_of(const std::filesystem::path& log) {
  constexpr std::streamoff kTail = 1 << 14;
  std::ifstream file(log, std::ios::ate);
  const std::streamoff size = std::clamp<std::streamoff>(file.tellg(), 0, kTail);
  std::string text(static_cast<std::size_t>(size), ' ');
  file.seekg(-size, std::ios::end).read(text.data(), size);
  return text;
}

}  // namespace cowatt::queue
