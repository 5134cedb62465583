#include "device/cuda/cuda_lane.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <utility>

namespace cowatt::cuda {
namespace {

/// One graph lasts at least this long, which makes the gap between two graphs negligible.
constexpr double kBatchS = 2e-3;
constexpr double kLargestBatch = 512;
/// Work to keep queued: enough to ride out a descheduled host thread, little enough to stop soon.
constexpr double kQueuedS = 12e-3;
constexpr std::size_t kMostQueued = 64;
constexpr double kPollS = 100e-6;

}  // namespace

CudaLane::CudaLane(Context& context, Blas& blas, Partition partition, Kernel& kernel)
    : context_(context), stream_(context, blas, std::move(partition)) {
  const CurrentContext current(context_, stream_.partition().context);
  prepare(kernel);
}

void CudaLane::prepare(Kernel& kernel) {
  // Loading code and choosing algorithms happen on a first launch, and cannot be captured.
  kernel.enqueue(stream_);
  stream_.wait();
  single_ = stream_.capture([&] { kernel.enqueue(stream_); });
  alone_s_ = std::max(stream_.time_s([&] { stream_.launch(single_.get()); }), 1e-6);
  batch_size_ = static_cast<std::int64_t>(std::min(std::ceil(kBatchS / alone_s_), kLargestBatch));
  if (batch_size_ > 1) {
    batch_ = stream_.capture([&] {
      for (std::int64_t i = 0; i < batch_size_; ++i) {
        kernel.enqueue(stream_);
      }
    });
  }
  began_ = context_.make_event();
  events_.resize(kMostQueued);
  std::ranges::generate(events_, [&] { return context_.make_event(); });
  stream_.wait();
}

CudaLane::~CudaLane() {
  stopping_ = true;
  join();
}

void CudaLane::join() {
  if (feeder_.joinable()) {
    feeder_.join();
  }
}

void CudaLane::start(std::int64_t iterations) {
  join();
  milestones_.clear();
  submitted_ = 0;
  stopping_ = false;
  feeding_ = true;
  feeder_ = std::thread([this, iterations] {
    try {
      feed(iterations);
    } catch (...) {
      failure_ = std::current_exception();
    }
    feeding_ = false;
  });
}

void CudaLane::feed(std::int64_t limit) {
  const Driver& driver = context_.driver();
  const CurrentContext current(context_, stream_.partition().context);
  HostClock clock;
  const auto note = [&](double time_s, std::int64_t iterations) {
    const std::scoped_lock lock(mutex_);
    milestones_.push_back({time_s, static_cast<double>(iterations)});
    context_.note_progress();
  };

  // The stream is idle, so the GPU stamps this event within microseconds of the host's reading.
  COWATT_CU(driver, cuEventRecord, began_.get(), stream_.handle());
  const double began_s = clock.now_s();
  note(began_s, 0);

  std::deque<std::pair<CUevent, std::int64_t>> queued;
  std::size_t graphs = 0;
  std::int64_t done = 0;
  double iteration_s = alone_s_;
  double last_s = 0;
  const auto wants_more = [&] {
    return !stopping_ && submitted_ < limit && queued.size() < kMostQueued &&
           (queued.size() < 2 || static_cast<double>(submitted_ - done) * iteration_s < kQueuedS);
  };
  while (true) {
    while (wants_more()) {
      // A lone iteration between two batches is a sample of the latency.
      const bool whole = batch_ && graphs % 2 == 0 && limit - submitted_ >= batch_size_;
      stream_.launch(whole ? batch_.get() : single_.get());
      submitted_ += whole ? batch_size_ : 1;
      CUevent event = events_[graphs++ % kMostQueued].get();
      COWATT_CU(driver, cuEventRecord, event, stream_.handle());
      queued.emplace_back(event, submitted_.load());
    }
    if (queued.empty()) {
      return;
    }
    const auto [event, total] = queued.front();
    const CUresult state = driver.cuEventQuery(event);
    if (state == CUDA_ERROR_NOT_READY) {
      context_.check_progress();
      clock.sleep_s(kPollS);
      continue;
    }
    driver.check(state, "work on the GPU");
    const double elapsed_s = context_.elapsed_s(began_.get(), event);
    iteration_s = (elapsed_s - last_s) / static_cast<double>(total - done);
    last_s = elapsed_s;
    done = total;
    note(began_s + elapsed_s, total);
    queued.pop_front();
  }
}

bool CudaLane::busy() {
  if (feeding_) {
    return true;
  }
  if (failure_) {
    std::rethrow_exception(failure_);
  }
  return false;
}

std::vector<Milestone> CudaLane::milestones() {
  const std::scoped_lock lock(mutex_);
  return milestones_;
}

}  // namespace cowatt::cuda
