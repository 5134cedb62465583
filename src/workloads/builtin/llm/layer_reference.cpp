#include <algorithm>
#include <cmath>

#include "workloads/builtin/llm/layer.hpp"

namespace cowatt::llm {
namespace {

/// Two steps of bf16.
constexpr double kRounding = 1.0 / 64;
constexpr std::size_t kHalf = kHeadWidth / 2;

}  // namespace

void Layer::check_samples() {
  for (const std::size_t row : sample(shape_.rows, 6)) {
    check_norm(row, input_, attention_gain_, normed_);
    check_projection(row, normed_, qkv_weights_, nullptr, qkv_);
    check_rotation(row);
    for (const std::size_t head : sample(shape_.heads, 4)) {
      check_attention(row, head);
    }
    check_projection(row, attended_, mix_weights_, &input_, mixed_);
    check_norm(row, mixed_, network_gain_, renormed_);
    check_projection(row, renormed_, gate_up_weights_, nullptr, gate_up_);
    check_gate(row);
    check_projection(row, gated_, down_weights_, &mixed_, out_);
  }
}

std::vector<Bf16> Layer::row_of(const Array& array, std::size_t row) const {
  const std::size_t width = array.size() / shape_.rows;
  return array.read(row * width, width);
}

void Layer::check_norm(std::size_t row, const Array& in, const Array& gain, const Array& out) {
  const auto x = row_of(in, row);
  const auto gains = gain.read();
  const auto actual = row_of(out, row);
  const double root = std::sqrt(dot(x, x) / static_cast<double>(x.size()) + kNormEpsilon);
  for (std::size_t i = 0; i < x.size(); ++i) {
    expect("norm", row * x.size() + i, actual[i].value(), x[i].value() / root * gains[i].value(),
           kRounding);
  }
}

void Layer::check_projection(std::size_t row, const Array& in, const Array& matrix,
                             const Array* add, const Array& out) {
  const auto x = row_of(in, row);
  const auto actual = row_of(out, row);
  const auto residual = add != nullptr ? row_of(*add, row) : std::vector<Bf16>(actual.size());
  for (const std::size_t i : sample(actual.size(), 32)) {
    expect("projection", row * actual.size() + i, actual[i].value(),
           dot(x, matrix.read(i * x.size(), x.size())) + residual[i].value(), kRounding);
  }
}

void Layer::check_rotation(std::size_t row) {
  const std::size_t position = shape_.context - shape_.new_tokens + row % shape_.new_tokens;
  const auto qkv = row_of(qkv_, row);
  const auto check_head = [&](std::size_t head, const Array& array, std::size_t slot, bool turned) {
    const auto actual = array.read(slot * kHeadWidth, kHeadWidth);
    for (std::size_t i = 0; i < kHalf; ++i) {
      const double angle = turned ? rotary_angle(position, i) : 0;
      const double low = qkv[head * kHeadWidth + i].value();
      const double high = qkv[head * kHeadWidth + kHalf + i].value();
      expect("rotation", slot * kHeadWidth + i, actual[i].value(),
             low * std::cos(angle) - high * std::sin(angle), kRounding);
      expect("rotation", slot * kHeadWidth + kHalf + i, actual[kHalf + i].value(),
             low * std::sin(angle) + high * std::cos(angle), kRounding);
    }
  };
  for (std::size_t head = 0; head < shape_.heads; ++head) {
    check_head(head, queries_, row * shape_.heads + head, true);
  }
  for (std::size_t head = 0; head < shape_.kv_heads; ++head) {
    const std::size_t slot =
        (row / shape_.new_tokens * shape_.kv_heads + head) * shape_.context + position;
    check_head(shape_.heads + head, keys_, slot, true);
    check_head(shape_.heads + shape_.kv_heads + head, values_, slot, false);
  }
}

void Layer::check_attention(std::size_t row, std::size_t head) {
  const std::size_t seen = shape_.context - shape_.new_tokens + row % shape_.new_tokens + 1;
  const std::size_t kv_head = head / (shape_.heads / shape_.kv_heads);
  const std::size_t first =
      (row / shape_.new_tokens * shape_.kv_heads + kv_head) * shape_.context * kHeadWidth;
  const std::size_t own = (row * shape_.heads + head) * kHeadWidth;
  const auto query = queries_.read(own, kHeadWidth);
  const auto keys = keys_.read(first, seen * kHeadWidth);
  const auto values = values_.read(first, seen * kHeadWidth);

  double total = 0;
  std::vector<double> sum(kHeadWidth);
  for (std::size_t key = 0; key < seen; ++key) {
    double score = 0;
    for (std::size_t i = 0; i < kHeadWidth; ++i) {
      score += query[i].value() * keys[key * kHeadWidth + i].value();
    }
    const double weight = std::exp(score / std::sqrt(double{kHeadWidth}));
    total += weight;
    for (std::size_t i = 0; i < kHeadWidth; ++i) {
      sum[i] += weight * values[key * kHeadWidth + i].value();
    }
  }
  const auto actual = attended_.read(own, kHeadWidth);
  for (std::size_t i = 0; i < kHeadWidth; ++i) {
    expect("attention", own + i, actual[i].value(), sum[i] / total, kRounding);
  }
}

void Layer::check_gate(std::size_t row) {
  const auto both = row_of(gate_up_, row);
  const auto actual = row_of(gated_, row);
  for (std::size_t i = 0; i < shape_.ffn; ++i) {
    const double gate = both[i].value();
    expect("gate", row * shape_.ffn + i, actual[i].value(),
           gate / (1 + std::exp(-gate)) * both[shape_.ffn + i].value(), kRounding);
  }
}

}  // namespace cowatt::llm
