#include "exec/mps_control.hpp"

#include <fmt/core.h>

#include "core/error.hpp"
#include "core/text.hpp"
#include "device/monitor.hpp"
#include "exec/process.hpp"

namespace cowatt {
namespace {

std::set<int> pids_in(const std::string& reply) {
  std::set<int> pids;
  for (const std::string& line : split(reply, '\n')) {
    if (const auto pid = parse_integer(trim(line)); pid > 0) {
      pids.insert(static_cast<int>(*pid));
    }
  }
  return pids;
}

}  // namespace

std::optional<std::string> MpsControl::ask(const std::string& command, double timeout_s) const {
  try {
    const Answer answer = ask_program(
        {.words = {kMpsProgram}, .variables = {{kMpsPipeVariable, pipe_folder_.string()}}},
        command + '\n', timeout_s);
    if (answer.exit && answer.exit->code == 0) {
      return std::string(trim(answer.output));
    }
  } catch (const Error&) {
    return std::nullopt;  // With no control program there is no reply either.
  }
  return std::nullopt;
}

std::optional<MpsState> MpsControl::state() const {
  const auto servers = ask("get_server_list");
  if (!servers) {
    return std::nullopt;
  }
  MpsState state{.servers = pids_in(*servers)};
  for (const int server : state.servers) {
    const auto clients = ask(fmt::format("get_client_list {}", server));
    if (!clients) {
      return std::nullopt;
    }
    for (const int client : pids_in(*clients)) {
      state.clients[client] = server;
    }
    const std::string status = ask(fmt::format("get_server_status {}", server)).value_or("");
    state.faulted = state.faulted || status.find("FAULT") != std::string::npos;
  }
  std::erase_if(terminated_, [&](const auto& one) { return !state.clients.contains(one.first); });
  return state;
}

bool MpsControl::terminate_client(int server, int client) const {
  constexpr double kPatienceS = 10;
  if (!terminated_.contains(client)) {
    terminated_[client] =
        ask(fmt::format("terminate_client {} {}", server, client), kPatienceS) == "0";
  }
  return terminated_.at(client);
}

}  // namespace cowatt
