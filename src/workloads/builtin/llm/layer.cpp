#include "workloads/builtin/llm/layer.hpp"

#include <fmt/core.h>

#include <cmath>

#include "core/error.hpp"

namespace cowatt::llm {
namespace {

unsigned narrow(std::size_t value) { return static_cast<unsigned>(value); }

Compute& with_bf16(Compute& compute) {
  require_bf16(compute);
  return compute;
}

}  // namespace

Shape::Shape(const Sizes& sizes)
    : decoding(sizes.contains("context")),
      sequences(sizes.at("batch")),
      context(sizes.at(decoding ? "context" : "tokens")),
      heads(sizes.at("heads")),
      kv_heads(sizes.at("kv_heads")),
      ffn(sizes.at("ffn")) {
  if (heads % kv_heads != 0 || heads / kv_heads > kLargestGroup) {
    throw Error(Fault::input, fmt::format("{} heads cannot share {} kv_heads", heads, kv_heads),
                fmt::format("make heads 1 to {} times kv_heads", kLargestGroup));
  }
}

double rotary_angle(std::size_t position, std::size_t pair) {
  return static_cast<double>(position) *
         std::pow(500000.0, -2 * static_cast<double>(pair) / kHeadWidth);
}

Layer::Layer(Compute& compute, const Sizes& sizes)
    : BuiltinKernel(with_bf16(compute), "layer_kernels"), shape_(sizes) {
  if (shape_.decoding) {
    add_output("partial", view(partial_), kDrift);
  }
}

Layer::Array Layer::weights(std::size_t outputs, std::size_t inputs) {
  const double keeps_variance = std::sqrt(3 / static_cast<double>(inputs));
  return random<Bf16>(outputs * inputs, -keeps_variance, keeps_variance);
}

Layer::Array Layer::result(const char* name, std::size_t width) {
  return output<Bf16>(name, shape_.rows * width, kDrift);
}

Layer::Array Layer::cache(const char* name) {
  // The earlier tokens' entries are as large as those that this layer computes.
  return shape_.decoding ? random<Bf16>(shape_.cache, -2.6, 2.6)
                         : output<Bf16>(name, shape_.cache, kDrift);
}

std::vector<float> Layer::turns() const {
  std::vector<float> table(shape_.context * kHeadWidth);
  for (std::size_t position = 0; position < shape_.context; ++position) {
    for (std::size_t pair = 0; pair < kHeadWidth / 2; ++pair) {
      const double angle = rotary_angle(position, pair);
      table[position * kHeadWidth + pair] = static_cast<float>(std::cos(angle));
      table[position * kHeadWidth + kHeadWidth / 2 + pair] = static_cast<float>(std::sin(angle));
    }
  }
  return table;
}

void Layer::enqueue(Stream& stream) {
  const auto per_token = [&](std::size_t threads) {
    return LaunchShape{
        .grid = {narrow(shape_.rows), narrow((threads + kThreads - 1) / kThreads), 1},
        .block = {kThreads, 1, 1}};
  };
  normalise(stream, input_, attention_gain_, normed_);
  project(stream, normed_, qkv_weights_, nullptr, qkv_);
  launch(stream, rotate_, per_token(shape_.qkv / 16),
         RotateArguments{qkv_.data(), turns_.data(), queries_.data(), keys_.data(), values_.data(),
                         narrow(shape_.heads), narrow(shape_.kv_heads), narrow(shape_.context),
                         narrow(shape_.new_tokens)});
  attend(stream);
  project(stream, attended_, mix_weights_, &input_, mixed_);
  normalise(stream, mixed_, network_gain_, renormed_);
  project(stream, renormed_, gate_up_weights_, nullptr, gate_up_);
  launch(stream, gate_, per_token(shape_.ffn / 8),
         GateArguments{gate_up_.data(), gated_.data(), narrow(shape_.ffn)});
  project(stream, gated_, down_weights_, &mixed_, out_);
}

void Layer::normalise(Stream& stream, const Array& in, const Array& gain, const Array& out) {
  launch(stream, norm_, cover(shape_.rows, 1, kThreads),
         NormArguments{in.data(), gain.data(), out.data(), narrow(shape_.hidden)});
}

void Layer::project(Stream& stream, const Array& in, const Array& matrix, const Array* add,
                    const Array& out) const {
  stream.gemm({.m = narrow(shape_.rows),
               .n = narrow(out.size() / shape_.rows),
               .k = narrow(in.size() / shape_.rows),
               .a = in.data(),
               .b = matrix.data(),
               .add = add != nullptr ? add->data() : nullptr,
               .out = out.data()});
}

void Layer::attend(Stream& stream) {
  const AttentionArguments arguments{
      queries_.data(), keys_.data(),         values_.data(),          attended_.data(),
      partial_.data(), narrow(shape_.heads), narrow(shape_.kv_heads), narrow(shape_.context)};
  if (shape_.decoding) {
    launch(stream, attend_decode_,
           {.grid = {narrow(shape_.chunks), arguments.kv_heads, narrow(shape_.sequences)},
            .block = {32, 1, 1},
            .shared_bytes = attention_shared_bytes(kDecodeTile)},
           arguments);
    launch(stream, merge_, cover(shape_.rows * shape_.heads, 1, kHeadWidth), arguments);
  } else {
    launch(stream, attend_prefill_,
           {.grid = {arguments.heads, arguments.context / kPrefillTile, narrow(shape_.sequences)},
            .block = {kPrefillThreads, 1, 1},
            .shared_bytes = attention_shared_bytes(kPrefillTile)},
           arguments);
  }
}

}  // namespace cowatt::llm
