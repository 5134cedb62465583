#include "exec/canary_child.hpp"

#include "core/build_info.hpp"

#if COWATT_HAVE_CUDA

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <iostream>
#include <limits>
#include <numeric>
#include <optional>
#include <random>
#include <vector>

#include "core/error.hpp"
#include "device/cuda/plain_client.hpp"

namespace cowatt {
namespace {

using cuda::PlainClient;

struct Shape {
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
};

/// Square, deep and skinny ones, as in training and in decoding tokens. Each of the first six has
/// been seen to go wrong on an H200.
constexpr std::array<Shape, 10> kShapes{{{4096, 4096, 4096},
                                         {2048, 2048, 2048},
                                         {512, 512, 8192},
                                         {4096, 128, 11008},
                                         {4096, 8, 4096},
                                         {32000, 16, 4096},
                                         {11008, 32, 4096},
                                         {3072, 1024, 768},
                                         {1024, 1024, 1024},
                                         {256, 256, 256}}};

/// In both bytes, a NaN.
constexpr std::uint8_t kPoisonByte = 0xff;
constexpr std::uint16_t kPoison = 0xffff;
/// The elements that pass through the host at a time; more than any row has.
constexpr std::int64_t kChunk = std::int64_t{1} << 21;

float value_of(std::uint16_t bf16) { return std::bit_cast<float>(std::uint32_t{bf16} << 16); }

/// Random whole numbers from -2 to 2, whose rows repeat. So a few dot products on the host give the
/// exact value of every element of a product. The period is a prime, which no tile's size shares.
class Matrix {
 public:
  Matrix(PlainClient& gpu, std::int64_t rows, std::int64_t k, std::int64_t period)
      : rows_(rows), k_(k), period_(period), values_(period * k) {
    std::mt19937 random(period * k);
    std::ranges::generate(values_, [&] {
      const float value = static_cast<float>(random() % 5) - 2;
      return static_cast<std::uint16_t>(std::bit_cast<std::uint32_t>(value) >> 16);
    });
    by_row_ = place(gpu, rows, k, [&](std::int64_t row, std::uint16_t* line) {
      std::copy_n(&values_[row % period * k], k, line);
    });
    transposed_ = place(gpu, k, rows, [&](std::int64_t column, std::uint16_t* line) {
      for (std::int64_t row = 0; row < std::min(period, rows); ++row) {
        line[row] = values_[row * k + column];
      }
      for (std::int64_t done = period; done < rows; done *= 2) {
        std::copy_n(line, std::min(done, rows - done), line + done);
      }
    });
  }

  [[nodiscard]] std::int64_t rows() const { return rows_; }
  [[nodiscard]] std::int64_t k() const { return k_; }
  [[nodiscard]] std::int64_t period() const { return period_; }
  [[nodiscard]] cuda::Factor factor(bool transposed) const {
    return {(transposed ? transposed_ : by_row_).get(), rows_, transposed};
  }
  [[nodiscard]] float dot(std::int64_t row, const Matrix& other, std::int64_t other_row) const {
    const std::uint16_t* first = &values_[row * k_];
    return std::transform_reduce(
        first, first + k_, &other.values_[other_row * k_], 0.0F, std::plus(),
        [](std::uint16_t a, std::uint16_t b) { return value_of(a) * value_of(b); });
  }

 private:
  template <typename Fill>
  static cuda::Owned<void*> place(PlainClient& gpu, std::int64_t lines, std::int64_t length,
                                  Fill fill) {
    auto memory = gpu.allocate(lines * length);
    const std::int64_t step = std::min(lines, kChunk / length);
    std::vector<std::uint16_t> chunk(step * length);
    for (std::int64_t first = 0; first < lines; first += step) {
      const std::int64_t count = std::min(step, lines - first);
      for (std::int64_t i = 0; i < count; ++i) {
        fill(first + i, &chunk[i * length]);
      }
      gpu.upload(static_cast<std::uint16_t*>(memory.get()) + first * length,
                 std::span(chunk).first(count * length));
    }
    return memory;
  }

  std::int64_t rows_;
  std::int64_t k_;
  std::int64_t period_;
  std::vector<std::uint16_t> values_;
  cuda::Owned<void*> by_row_;
  cuda::Owned<void*> transposed_;
};

/// How much of an output is bad. What is wrong includes what is unwritten.
struct Damage {
  std::int64_t wrong = 0;
  std::int64_t unwritten = 0;
};

/// The worst that befalls the product of `a` and `b` in any of the four ways to store them.
Damage try_layouts(PlainClient& gpu, const Matrix& a, const Matrix& b) {
  const std::int64_t length = a.rows();
  std::vector<float> expected(b.period() * length);
  for (std::int64_t j = 0; j < b.period(); ++j) {
    float* line = &expected[j * length];
    for (std::int64_t i = 0; i < length; ++i) {
      line[i] = i < a.period() ? a.dot(i, b, j) : line[i - a.period()];
    }
  }
  // cuBLAS may round each partial sum to bf16, so an error scales with a typical sum too.
  constexpr float kTolerance = 1.0F / 16;
  const float typical = 2 * std::sqrt(static_cast<float>(a.k()));

  const auto out = gpu.allocate(b.rows() * length);
  const std::int64_t step = std::min(b.rows(), kChunk / length);
  std::vector<std::uint16_t> chunk(step * length);
  Damage worst;
  for (const int layout : {0, 1, 2, 3}) {
    gpu.set_bytes(out.get(), kPoisonByte, b.rows() * length * sizeof kPoison);
    gpu.multiply(a.factor(layout / 2 == 1), b.factor(layout % 2 == 1), a.k(), out.get());
    Damage damage;
    for (std::int64_t j = 0; j < b.rows(); ++j) {
      if (j % step == 0) {
        gpu.download(std::span(chunk).first(std::min(step, b.rows() - j) * length),
                     static_cast<const std::uint16_t*>(out.get()) + j * length);
      }
      const std::uint16_t* actual = &chunk[j % step * length];
      const float* wanted = &expected[j % b.period() * length];
      for (std::int64_t i = 0; i < length; ++i) {
        const bool right = std::abs(value_of(actual[i]) - wanted[i]) <=
                           kTolerance * (typical + std::abs(wanted[i]));
        damage.wrong += right ? 0 : 1;
        damage.unwritten += actual[i] == kPoison ? 1 : 0;
      }
    }
    worst = damage.wrong > worst.wrong ? damage : worst;
  }
  return worst;
}

/// Describes what went wrong, if anything did.
std::optional<std::string> try_shape(PlainClient& gpu, const Shape& shape) {
  const std::string name = fmt::format("{}x{}x{}", shape.m, shape.n, shape.k);
  try {
    const Matrix a(gpu, shape.m, shape.k, 31);
    const Matrix b(gpu, shape.n, shape.k, 37);
    Damage damage = try_layouts(gpu, a, b);
    if (damage.wrong == 0 && shape.m != shape.n) {
      damage = try_layouts(gpu, b, a);
    }
    if (damage.wrong == 0) {
      return std::nullopt;
    }
    const double pct =
        100 * static_cast<double>(damage.wrong) / static_cast<double>(shape.m * shape.n);
    return fmt::format("{}: {:.3g}% {}", name, pct,
                       damage.unwritten == damage.wrong ? "unwritten" : "wrong");
  } catch (const Error& error) {
    throw error.at(name);
  }
}

}  // namespace

void serve_canary() {
  // The parent loses patience first, since it can have MPS take a stuck kernel off the GPU.
  PlainClient gpu(2 * kCanaryPatienceS);
  std::string report;
  int wrong_shapes = 0;
  for (const Shape& shape : kShapes) {
    if (const auto fault = try_shape(gpu, shape)) {
      report += fmt::format("{}{}\n", kCanaryWrong, *fault);
      ++wrong_shapes;
    }
  }
  // The first newline ends whatever a library may have printed.
  std::cout << fmt::format("\n{}{}{} {} {} {:d}\n", report, kCanaryDone, kShapes.size(),
                           wrong_shapes, gpu.sms(), gpu.under_mps())
            << std::flush;
  std::cin.ignore(std::numeric_limits<std::streamsize>::max());
}

}  // namespace cowatt

#else

#include "core/error.hpp"

void cowatt::serve_canary() {
  throw Error(Fault::machine, "this cowatt was built without CUDA",
              "install CUDA 12.5 or later and build again");
}

#endif
