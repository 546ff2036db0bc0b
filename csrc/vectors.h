// Vectors of SENONE_LANES floats, and the elementary functions on them.
#pragma once

#include <cstdint>
#include <utility>

#include "loops.h"

#define SENONE_INLINE inline __attribute__((always_inline))
#define SENONE_UNROLL _Pragma("GCC unroll 16")

namespace senone {
namespace {

constexpr int kLanes = SENONE_LANES;
// Half of the vector registers: the rest hold operands.
constexpr int kAccumulators = kLanes == 16 ? 16 : 8;
constexpr float kLn2 = 0.69314718056f;

typedef float Floats __attribute__((vector_size(4 * kLanes)));
typedef int32_t Ints __attribute__((vector_size(4 * kLanes)));
typedef uint32_t Bits __attribute__((vector_size(4 * kLanes)));
typedef double Doubles __attribute__((vector_size(4 * kLanes)));

template <class Vector = Floats, class Scalar>
SENONE_INLINE Vector load(const Scalar* from) {
  Vector value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

template <class Vector, class Scalar>
SENONE_INLINE void store(Scalar* to, Vector value) {
  __builtin_memcpy(to, &value, sizeof value);
}

SENONE_INLINE Floats splat(float value) { return value - Floats{}; }

template <class T>
SENONE_INLINE T larger(T a, T b) { return a > b ? a : b; }

template <class T>
SENONE_INLINE T smaller(T a, T b) { return a < b ? a : b; }

SENONE_INLINE int round_up(int value, int step) { return (value + step - 1) / step * step; }

// Calls step(vector or scalar, i) over `count` floats. The last vector overlaps its neighbour.
template <class Step>
SENONE_INLINE void for_lanes(int count, Step step) {
  if (count < kLanes)
    for (int i = 0; i < count; ++i) step(0.0f, i);
  else
    for (int i = 0; i < count; i += kLanes) step(Floats{}, smaller(i, count - kLanes));
}

SENONE_INLINE float sum_lanes(Floats value) {
  // By quarters, since a sum in order would wait on each lane in turn.
  typedef float Four __attribute__((vector_size(16)));
  Four quarters[kLanes / 4];
  __builtin_memcpy(quarters, &value, sizeof value);
  for (int i = 1; i < kLanes / 4; ++i) quarters[0] += quarters[i];
  return (quarters[0][0] + quarters[0][1]) + (quarters[0][2] + quarters[0][3]);
}

// 2^x for x <= 0, within 4e-6. It stops at 2^-60, which keeps later products clear of denormals.
SENONE_INLINE Floats exp2_negative(Floats x) {
  x = larger(x, splat(-60.0f));
  const Floats shifted = x + 12582912.0f;  // 1.5 * 2^23 leaves the nearest integer in the low bits
  const Floats r = x - (shifted - 12582912.0f);
  const Floats power =
      1.0f + r * (0.69312419f + r * (0.24022099f + r * (0.05590642f + r * 0.00968268f)));
  return (Floats)((Bits)power + ((Bits)shifted << 23));
}

// The natural logarithm of a positive normal number.
SENONE_INLINE Floats log_positive(Floats x) {
  const Ints exponent = ((Ints)x - 0x3f3504f3) >> 23;  // puts the mantissa in [2^-0.5, 2^0.5)
  const Floats mantissa = (Floats)((Bits)x - ((Bits)exponent << 23));
  const Floats s = (mantissa - 1.0f) / (mantissa + 1.0f), z = s * s;
  return __builtin_convertvector(exponent, Floats) * kLn2 +
         s * (2.0f + z * (2.0f / 3 + z * (2.0f / 5 + z * (2.0f / 7))));
}

template <int First, int... Lane>
SENONE_INLINE Floats interleave(Floats a, Floats b, std::integer_sequence<int, Lane...>) {
#ifdef __clang__
  return __builtin_shufflevector(a, b, (First + Lane / 2 + Lane % 2 * kLanes)...);
#else
  return __builtin_shuffle(a, b, Ints{(First + Lane / 2 + Lane % 2 * kLanes)...});
#endif
}

// Transposes a square in registers: log2(lanes) perfect shuffles swap row and column bits.
SENONE_INLINE void transpose_square(Floats (&square)[kLanes]) {
  constexpr auto lanes = std::make_integer_sequence<int, kLanes>();
  SENONE_UNROLL
  for (int done = 1; done < kLanes; done *= 2) {
    Floats next[kLanes];
    SENONE_UNROLL
    for (int i = 0; i < kLanes / 2; ++i) {
      next[2 * i] = interleave<0>(square[i], square[i + kLanes / 2], lanes);
      next[2 * i + 1] = interleave<kLanes / 2>(square[i], square[i + kLanes / 2], lanes);
    }
    SENONE_UNROLL
    for (int i = 0; i < kLanes; ++i) square[i] = next[i];
  }
}

}  // namespace
}  // namespace senone
