#include "sharing/timeslice.hpp"

#include "device/monitor.hpp"

namespace cowatt {

Variables timeslice_variables(const std::string& devices) {
  return {{"CUDA_VISIBLE_DEVICES", devices}, {kMpsPipeVariable, kNoMpsFolder}};
}

}  // namespace cowatt
