#include "exec/worker.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "core/text.hpp"
#include "exec/census.hpp"
#include "exec/worker_child.hpp"

namespace cowatt {
namespace {

/// For a reply, on top of the workload's own timeout. Compiling and checking take a while.
constexpr double kPatienceS = 120;
/// For a worker to stop by itself, which takes longest if its command ignores SIGTERM.
constexpr double kLeavingS = 60;

/// By its path, so that nvidia-smi shows its name, unless the file has been replaced.
std::string this_program() {
  const std::filesystem::path link = "/proc/self/exe";
  std::error_code failure;
  const std::filesystem::path file = std::filesystem::read_symlink(link, failure);
  return std::filesystem::equivalent(file, link, failure) ? file : link;
}

Message orders_for(const Workload& workload, const MpsDaemon* mps, double timeout_s) {
  const std::string timeout = fmt::format("{}", timeout_s);
  if (!workload.command) {
    return {"kernel", timeout, workload.argument, workload.name};
  }
  const Command& command = *workload.command;
  const std::string pipes = mps != nullptr ? mps->control().pipe_folder().string() : "";
  Message orders{"command", timeout, command.line, command.progress, command.folder, pipes};
  for (const auto& [name, value] : command.variables) {
    orders.insert(orders.end(), {name, value});
  }
  return orders;
}

}  // namespace

class Worker::RemoteLane final : public Lane {
 public:
  RemoteLane(std::shared_ptr<Worker> worker, int sms) : worker_(std::move(worker)), sms_(sms) {}
  RemoteLane(const RemoteLane&) = delete;
  RemoteLane& operator=(const RemoteLane&) = delete;
  ~RemoteLane() override {
    stop();
    // Waiting here finds out whether a kernel is stuck, and so has to be ended.
    while (!worker_->is_command_ && unless_failed({"busy"}) == Message{"1"}) {
      HostClock().sleep_s(1e-3);
    }
  }

  [[nodiscard]] int sms() const override { return sms_; }
  void start(std::int64_t iterations) override {
    known_.clear();
    worker_->ask({"start", std::to_string(iterations)});
  }
  void stop() override { unless_failed({"stop"}); }
  bool busy() override { return worker_->ask_number("busy") != 0; }
  std::int64_t iterations() override { return worker_->ask_number("iterations"); }

  std::vector<Milestone> milestones() override {
    // Both processes read the host's monotonic clock.
    const Message fields = worker_->ask({"milestones", std::to_string(known_.size())});
    for (std::size_t i = 0; i + 1 < fields.size(); i += 2) {
      known_.push_back({parse_number(fields[i]).value(), parse_number(fields[i + 1]).value()});
    }
    return known_;
  }

 private:
  /// For use while a team is taken down. Any other time, `busy` throws the same failure.
  Message unless_failed(const Message& request) {
    try {
      return worker_->ask(request);
    } catch (const Error&) {
      return {};
    }
  }

  std::shared_ptr<Worker> worker_;
  int sms_;
  std::vector<Milestone> known_;
};

Worker::Worker(const Workload& workload, const Variables& variables,
               std::shared_ptr<const MpsDaemon> mps, double timeout_s)
    : name_(workload.name),
      is_command_(workload.command.has_value()),
      timeout_s_(timeout_s),
      mps_(std::move(mps)) {
  auto [ours, theirs] = open_socket_pair();
  // In a session of its own, Ctrl-C does not reach it in mid-kernel.
  process_.emplace(
      Launch{.words = {this_program(), kWorkerCommand},
             .variables = variables,
             .descriptors = {{0, Launch::kNowhere},
                             {1, STDERR_FILENO},
                             {kWorkerChannel, theirs.number()},
                             {kWorkerLifeline, mps_ ? mps_->lifeline() : Launch::kNowhere}},
             .own_session = true});
  channel_.emplace(std::move(ours)).send(orders_for(workload, mps_.get(), timeout_s));
}

Worker::~Worker() {
  if (!stuck_ || is_command_) {
    channel_.reset();
    process_->wait_for(kLeavingS);
  }
  // A command is left to its worker, since MPS must not be asked twice to end one client.
  if (!is_command_ && !process_->poll()) {
    end_safely(*process_, mps_ ? &mps_->control() : nullptr);
  }
}

std::string Worker::await(const Rig& rig) {
  const Message hash = reply(&rig);
  idempotent_ = ask_number("idempotent") != 0;
  return hash.empty() ? "" : hash.front();
}

std::unique_ptr<Lane> Worker::lane_of(std::shared_ptr<Worker> worker, int sms) {
  return std::make_unique<RemoteLane>(std::move(worker), sms);
}

bool Worker::outside_mps() {
  if (mps_ && !attached_) {
    const MpsState state = mps_->control().state().value_or(MpsState{});
    attached_ = std::ranges::any_of(Census().family(process_->pid()),
                                    [&](int pid) { return state.clients.contains(pid); });
  }
  return mps_ && !attached_;
}

void Worker::demand_attached() {
  if (outside_mps()) {
    throw Error(Fault::workload, fmt::format("'{}' did not attach to MPS", name_),
                "check that it uses this GPU, outside any container, and that it leaves "
                "CUDA_MPS_PIPE_DIRECTORY alone");
  }
}

void Worker::enqueue(Stream& /*stream*/) {
  throw std::logic_error("a worker's kernel is in another process");
}

std::optional<std::string> Worker::check() {
  const Message problem = ask({"check"});
  return problem.empty() ? std::nullopt : std::optional(problem.front());
}

Message Worker::ask(const Message& request) {
  if (stuck_) {
    throw Stuck(fmt::format("'{}' is stuck", name_));
  }
  channel_->send(request);
  return reply(nullptr);
}

std::int64_t Worker::ask_number(const std::string& verb) { return std::stoll(ask({verb}).at(0)); }

Message Worker::reply(const Rig* rig) {
  constexpr double kPollS = 0.05;
  HostClock clock;
  const double end_s = clock.now_s() + timeout_s_ + kPatienceS;
  std::optional<Message> message;
  while (!(message = channel_->receive(kPollS))) {
    if (channel_->ended()) {
      const auto exit = process_->wait_for(1);
      throw Error(Fault::workload,
                  fmt::format("the process of '{}' has ended{}", name_,
                              exit ? fmt::format(" with status {}", exit->code) : ""),
                  "look for a crash in the workload, or for a lack of memory on the host");
    }
    if (clock.now_s() > end_s) {
      message = {"stuck", "stuck: its process does not answer"};
      break;
    }
    if (rig != nullptr) {
      rig->checkpoint();
    }
  }
  if (message->front() == "ok") {
    return {message->begin() + 1, message->end()};
  }
  if (message->front() == "stuck") {
    stuck_ = true;
    throw Stuck(fmt::format("'{}': {}", name_, message->at(1)));
  }
  throw Error(static_cast<Fault>(std::stoi(message->at(1))),
              fmt::format("'{}': {}", name_, message->at(2)), message->at(3));
}

}  // namespace cowatt
