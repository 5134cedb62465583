// The out-of-line functions of fmt, for a static build: Debian ships no static library of them.
// Compiling them once here, and not in every file, makes that build three times as fast.

#include <fmt/format.h>
