#pragma once

namespace cowatt::llm {

inline constexpr unsigned kHeadWidth = 128;
inline constexpr unsigned kThreads = 256;
inline constexpr float kNormEpsilon = 1e-5F;

// Untyped pointers are to bf16.

struct NormArguments {
  const void* in;
  const void* gain;
  void* out;
  unsigned width;
};

/// Rotates queries and keys by their position, and files keys and values in the cache.
struct RotateArguments {
  /// [token][heads + 2 * kv_heads][kHeadWidth]
  const void* qkv;
  /// [position][cosines, then sines][kHeadWidth / 2]
  const float* turns;
  /// [token][heads][kHeadWidth]
  void* queries;
  /// Both [sequence][kv_heads][context][kHeadWidth].
  void* keys;
  void* values;
  unsigned heads;
  unsigned kv_heads;
  unsigned context;
  /// New tokens per sequence; they are its last.
  unsigned tokens;
};

struct GateArguments {
  /// [token][gates, then ups][width]
  const void* gate_up;
  void* out;
  unsigned width;
};

/// Shared memory for two stages of keys and values, with rows padded against bank conflicts.
constexpr unsigned attention_shared_bytes(unsigned keys_per_tile) {
  return 2 * 2 * keys_per_tile * (kHeadWidth + 8) * 2;
}

inline constexpr unsigned kPrefillTile = 64;
inline constexpr unsigned kPrefillThreads = 128;
inline constexpr unsigned kDecodeTile = 32;
/// Decoding splits the context into chunks of this many keys, to have enough blocks.
inline constexpr unsigned kDecodeChunk = 128;
/// A chunk's result: its own attention output, then the base-2 logarithm of its weight, twice.
inline constexpr unsigned kPartialWidth = kHeadWidth + 2;
/// Query heads that share a key head are the rows of one matrix instruction.
inline constexpr unsigned kLargestGroup = 16;

struct AttentionArguments {
  const void* queries;
  const void* keys;
  const void* values;
  /// Shaped like the queries.
  void* out;
  /// Decoding only: [sequence][heads][chunk][kPartialWidth]
  float* partial;
  unsigned heads;
  unsigned kv_heads;
  unsigned context;
};

}  // namespace cowatt::llm
