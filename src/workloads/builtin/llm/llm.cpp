#include "workloads/builtin/llm/layer.hpp"

namespace cowatt {
namespace {

Demand demand(const Sizes& sizes) {
  const llm::Shape shape(sizes);
  const auto rows = static_cast<double>(shape.rows);
  const auto hidden = static_cast<double>(shape.hidden);
  const auto ffn = static_cast<double>(shape.ffn);
  const auto qkv = static_cast<double>(shape.qkv);
  const auto cache = static_cast<double>(shape.cache);
  const double weights = hidden * (qkv + hidden + 3 * ffn);
  // A prefilled token sees half of the sequence on average.
  const double seen = static_cast<double>(shape.context) / (shape.decoding ? 1 : 2);
  const double results = rows * (6 * hidden + qkv + 3 * ffn);
  return {.flops = 2 * rows * weights + 4 * rows * seen * hidden,
          .pipe = Pipe::tensor,
          .dram_bytes = 2 * (weights + 2 * cache + 2 * rows * hidden),
          .memory_bytes = 2 * (weights + 2 * cache + rows * hidden + 2 * results)};
}

/// The presets are the shapes of Llama 3 8B.
std::vector<Parameter> with_model_sizes(std::vector<Parameter> parameters) {
  parameters.push_back({"heads", "query heads, each 128 wide", 32, 1, 256});
  parameters.push_back({"kv_heads", "key and value heads", 8, 1, 256});
  parameters.push_back({"ffn", "width of the feed-forward network", 14336, 8, 128 * kKi, 8});
  return parameters;
}

}  // namespace

Builtin prefill_builtin() {
  return {"prefill",
          "llm",
          "a Llama layer reading a prompt, with causal attention, in bf16",
          with_model_sizes({{"batch", "prompts", 1, 1, kKi},
                            {"tokens", "tokens in a prompt", 2 * kKi, llm::kPrefillTile, 128 * kKi,
                             llm::kPrefillTile}}),
          demand,
          set_up<llm::Layer>};
}

Builtin decode_builtin() {
  return {"decode",
          "llm",
          "a Llama layer generating one token against its cache, in bf16",
          with_model_sizes({{"batch", "sequences", 16, 1, 4 * kKi},
                            {"context", "tokens in a sequence", 2 * kKi, llm::kDecodeChunk,
                             128 * kKi, llm::kDecodeChunk}}),
          demand,
          set_up<llm::Layer>};
}

}  // namespace cowatt
