#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace cowatt {

/// The variable that names another folder than /sys/class/powercap, as a container may need.
inline constexpr const char* kPowercapVariable = "COWATT_POWERCAP";

[[nodiscard]] std::filesystem::path powercap_folder();

/// The energy of the host's CPU packages, from the kernel's RAPL zones. DRAM's is left out, and so
/// are the zones that overlap with a package: its parts, the platform and the view through MMIO.
class Rapl {
 public:
  explicit Rapl(const std::filesystem::path& folder);

  /// Why there is no energy to read and what to do about it, or "" if there is.
  [[nodiscard]] const std::string& lack() const { return lack_; }

  void start(double now_s);
  /// The energy since `start`. A counter wraps within minutes, so call it every few seconds. Empty
  /// once a counter has been reset or could not be read, and while none has moved.
  std::optional<double> energy_j(double now_s);

 private:
  struct Package {
    std::filesystem::path counter;
    double range_j = 0;
    double last_j = 0;
  };

  std::vector<Package> packages_;
  std::string lack_;
  std::optional<double> sum_j_;
  double last_s_ = 0;
};

}  // namespace cowatt
