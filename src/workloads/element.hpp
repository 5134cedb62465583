#pragma once

#include <cstddef>

namespace cowatt {

/// The type of an array's elements, where it is known only at run time.
enum class Element { f32, f64, bf16, f16, i32, u32, i64, u8 };

constexpr std::size_t size_of(Element element) {
  switch (element) {
    case Element::f64:
    case Element::i64:
      return 8;
    case Element::bf16:
    case Element::f16:
      return 2;
    case Element::u8:
      return 1;
    default:
      return 4;
  }
}

/// A typed stretch of GPU memory that something else owns.
struct ArrayView {
  void* data = nullptr;
  std::size_t count = 0;
  Element element = Element::f32;

  [[nodiscard]] constexpr std::size_t bytes() const { return count * size_of(element); }
};

}  // namespace cowatt
