#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "device/compute.hpp"

namespace cowatt {

/// An array in GPU memory.
template <typename T>
class DeviceArray {
 public:
  DeviceArray(Compute& compute, std::size_t size)
      : compute_(&compute), memory_(compute.allocate(size * sizeof(T))), size_(size) {}

  DeviceArray(Compute& compute, std::span<const T> values) : DeviceArray(compute, values.size()) {
    compute.upload(data(), values.data(), values.size_bytes());
  }

  [[nodiscard]] T* data() const { return static_cast<T*>(memory_.get()); }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t bytes() const { return size_ * sizeof(T); }

  [[nodiscard]] std::vector<T> read(std::size_t first, std::size_t count) const {
    std::vector<T> values(count);
    compute_->download(values.data(), data() + first, count * sizeof(T));
    return values;
  }
  [[nodiscard]] std::vector<T> read() const { return read(0, size_); }
  [[nodiscard]] T at(std::size_t index) const { return read(index, 1).front(); }

 private:
  Compute* compute_;
  std::shared_ptr<void> memory_;
  std::size_t size_;
};

}  // namespace cowatt
