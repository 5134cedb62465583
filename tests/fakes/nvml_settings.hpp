#pragma once

// The fake cards' clocks and power limit. Like a real card's they outlive the process that set
// them: card N keeps "CORE MEMORY LIMIT_MW STEPS" in the file N of the folder COWATT_FAKE_SETTINGS,
// with 0 for what is not locked. A step is the moment before or after a call that changes one.
//
// Further settings in COWATT_FAKE:
//   architecture=N       NVML's number for it: 7, Ampere, unless set; 9 is Hopper
//   no_permission        every change is denied
//   no_memory_lock       locking the memory clock turns out to be unsupported
//   deaf                 changes succeed and do nothing
//   no_reset             unlocking the core clock fails
//   kill_at=N            at step N, KILL goes to victim=PID if set, and with kill_self to the
//   caller

namespace fake {

/// The locked clock, or else the highest.
unsigned clock_mhz(int index, bool memory);

}  // namespace fake
