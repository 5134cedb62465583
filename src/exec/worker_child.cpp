#include "exec/worker_child.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>

#include "core/text.hpp"
#include "device/open_gpu.hpp"
#include "exec/channel.hpp"
#include "exec/command_lane.hpp"
#include "exec/rig.hpp"
#include "workloads/user/study_file.hpp"

namespace cowatt {
namespace {

class Session {
 public:
  Session() = default;
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() {
    lane_.reset();
    if (gpu_ && !gpu_->usable()) {
      // A kernel may be stuck, and CUDA's exit handlers would wait for it.
      std::_Exit(static_cast<int>(Fault::workload));
    }
  }

  [[nodiscard]] Message answer(const Message& request) {
    try {
      Message reply = serve(request);
      reply.insert(reply.begin(), "ok");
      return reply;
    } catch (const Stuck& error) {
      return {"stuck", error.what()};
    } catch (const Error& error) {
      return {"error", std::to_string(static_cast<int>(error.fault())), error.what(),
              error.remedy()};
    }
  }

 private:
  Message serve(const Message& request) {
    const std::string& verb = request.front();
    if (verb == "kernel") {
      return {load_kernel(std::stod(request.at(1)), request.at(2), request.at(3))};
    }
    if (verb == "milestones") {
      return milestones_from(std::stoul(request.at(1)));
    }
    if (verb == "check") {
      const auto problem = kernel_ ? kernel_->check() : std::nullopt;
      return problem ? Message{*problem} : Message{};
    }
    if (verb == "command") {
      load_command(request);
    } else if (verb == "open" && kernel_) {
      lane_ = gpu_->open_lane({}, *kernel_);
    } else if (verb == "reset" && kernel_) {
      kernel_->reset();
    } else if (verb == "start") {
      lane_->start(std::stoll(request.at(1)));
    } else if (verb == "stop") {
      lane_->stop();
    } else if (verb == "idempotent") {
      return {!kernel_ || kernel_->idempotent() ? "1" : "0"};
    } else if (verb == "busy") {
      return {lane_->busy() ? "1" : "0"};
    } else if (verb == "iterations") {
      return {std::to_string(lane_->iterations())};
    } else if (verb == "runs") {
      return {std::to_string(dynamic_cast<CommandLane&>(*lane_).runs())};
    }
    return {};
  }

  std::string load_kernel(double timeout_s, const std::string& argument, const std::string& name) {
    std::vector<Workload> workloads = workloads_named(argument);
    const auto found = std::ranges::find(workloads, name, &Workload::name);
    if (found == workloads.end() || found->command) {
      throw Error(Fault::input, fmt::format("{} no longer has it", printable(argument)),
                  "do not change a study's files while it runs");
    }
    // It sees one GPU only.
    gpu_ = open_gpu({.timeout_s = timeout_s});
    kernel_ = set_up_on(*gpu_, *found);
    return found->source_hash;
  }

  void load_command(const Message& request) {
    Command command{.line = request.at(2), .progress = request.at(3), .folder = request.at(4)};
    std::optional<MpsControl> mps;
    if (!request.at(5).empty()) {
      mps.emplace(request.at(5));
    }
    for (std::size_t i = 6; i + 1 < request.size(); i += 2) {
      command.variables[request[i]] = request[i + 1];
    }
    lane_ = std::make_unique<CommandLane>(std::move(command), std::stod(request.at(1)), mps);
  }

  Message milestones_from(std::size_t first) {
    const std::vector<Milestone> all = lane_->milestones();
    Message reply;
    for (std::size_t i = first; i < all.size(); ++i) {
      reply.push_back(fmt::format("{}", all[i].time_s));
      reply.push_back(fmt::format("{}", all[i].iterations));
    }
    return reply;
  }

  std::unique_ptr<Gpu> gpu_;
  std::unique_ptr<Kernel> kernel_;
  std::unique_ptr<Lane> lane_;
};

}  // namespace

void serve_worker(const std::atomic<bool>& stopping) {
  constexpr double kPollS = 0.05;
  if (struct stat status = {}; fstat(kWorkerChannel, &status) != 0 || !S_ISSOCK(status.st_mode)) {
    throw Error(Fault::input, "a worker takes its orders from a study", "run 'cowatt study'");
  }
  for (const int descriptor : {kWorkerChannel, kWorkerLifeline}) {
    fcntl(descriptor, F_SETFD, FD_CLOEXEC);
  }
  Channel channel{Descriptor(kWorkerChannel)};
  Session session;
  while (!stopping && !channel.ended()) {
    if (const auto request = channel.receive(kPollS)) {
      channel.send(session.answer(*request));
    }
  }
}

}  // namespace cowatt
