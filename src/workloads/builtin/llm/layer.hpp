#pragma once

#include "workloads/builtin/builtin_kernel.hpp"
#include "workloads/builtin/llm/layer_kernels.hpp"

namespace cowatt::llm {

struct Shape {
  /// Throws an input error if the heads do not form groups.
  explicit Shape(const Sizes& sizes);

  /// Decoding adds one token to each sequence; prefilling takes all of them.
  bool decoding;
  std::size_t sequences;
  std::size_t context;
  std::size_t heads;
  std::size_t kv_heads;
  std::size_t ffn;

  std::size_t new_tokens = decoding ? 1 : context;
  std::size_t rows = sequences * new_tokens;
  std::size_t hidden = heads * kHeadWidth;
  std::size_t qkv = (heads + 2 * kv_heads) * kHeadWidth;
  std::size_t cache = sequences * kv_heads * context * kHeadWidth;
  std::size_t chunks = decoding ? context / kDecodeChunk : 0;
};

/// One transformer layer as in Llama: RMS norm, grouped-query attention with rotary positions, and
/// a SwiGLU network, each with its residual. Every intermediate array is a checked output.
class Layer final : public BuiltinKernel {
 public:
  Layer(Compute& compute, const Sizes& sizes);

  void enqueue(Stream& stream) override;

 private:
  using Array = DeviceArray<Bf16>;
  /// Between runs: another cuBLAS algorithm rounds differently, and later steps amplify that.
  static constexpr double kDrift = 0.1;

  [[nodiscard]] Array weights(std::size_t outputs, std::size_t inputs);
  [[nodiscard]] Array result(const char* name, std::size_t width);
  [[nodiscard]] Array cache(const char* name);
  [[nodiscard]] std::vector<float> turns() const;
  void normalise(Stream& stream, const Array& in, const Array& gain, const Array& out);
  void project(Stream& stream, const Array& in, const Array& matrix, const Array* add,
               const Array& out) const;
  void attend(Stream& stream);

  // In layer_reference.cpp. Each step is checked from the inputs that the GPU gave it.
  void check_samples() override;
  [[nodiscard]] std::vector<Bf16> row_of(const Array& array, std::size_t row) const;
  void check_norm(std::size_t row, const Array& in, const Array& gain, const Array& out);
  void check_projection(std::size_t row, const Array& in, const Array& matrix, const Array* add,
                        const Array& out);
  void check_rotation(std::size_t row);
  void check_attention(std::size_t row, std::size_t head);
  void check_gate(std::size_t row);

  Shape shape_;
  Function norm_ = function("rms_norm");
  Function rotate_ = function("rotate");
  Function gate_ = function("gate");
  Function attend_prefill_ = function("attend_prefill", attention_shared_bytes(kPrefillTile));
  Function attend_decode_ = function("attend_decode", attention_shared_bytes(kDecodeTile));
  Function merge_ = function("merge_chunks");

  // A gain above one makes the attention peaked, as in a trained model, and its check sharp.
  Array attention_gain_ = random<Bf16>(shape_.hidden, 1, 2);
  Array network_gain_ = random<Bf16>(shape_.hidden, 0.5, 1.5);
  Array qkv_weights_ = weights(shape_.qkv, shape_.hidden);
  Array mix_weights_ = weights(shape_.hidden, shape_.hidden);
  Array gate_up_weights_ = weights(2 * shape_.ffn, shape_.hidden);
  Array down_weights_ = weights(shape_.hidden, shape_.ffn);
  DeviceArray<float> turns_{compute(), turns()};
  Array input_ = random<Bf16>(shape_.rows * shape_.hidden, -1, 1);

  Array normed_ = result("normed", shape_.hidden);
  Array qkv_ = result("qkv", shape_.qkv);
  Array queries_ = result("queries", shape_.hidden);
  Array keys_ = cache("keys");
  Array values_ = cache("values");
  DeviceArray<float> partial_{compute(), shape_.rows* shape_.heads* shape_.chunks* kPartialWidth};
  Array attended_ = result("attended", shape_.hidden);
  Array mixed_ = result("mixed", shape_.hidden);
  Array renormed_ = result("renormed", shape_.hidden);
  Array gate_up_ = result("gate_up", 2 * shape_.ffn);
  Array gated_ = result("gated", shape_.ffn);
  Array out_ = result("out", shape_.hidden);
};

/// The angle by which the `pair`-th pair of a head's values is turned at `position`.
[[nodiscard]] double rotary_angle(std::size_t position, std::size_t pair);

}  // namespace cowatt::llm
