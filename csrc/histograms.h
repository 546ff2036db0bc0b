// Histograms: their entropy, and the distances between two of them.
#pragma once

#include "moments.h"

namespace senone {
namespace {

typedef uint64_t Longs __attribute__((vector_size(4 * kLanes)));

// The natural logarithm of a positive normal number, to double precision.
SENONE_INLINE Doubles log_precisely(Doubles x) {
  constexpr uint64_t kOne = 0x3ff0000000000000, kRootHalf = 0x3fe6a09e667f3bcd;
  const Longs biased = ((Longs)x + (kOne - kRootHalf)) >> 52;
  const Doubles mantissa = (Doubles)((Longs)x - (biased << 52) + kOne);
  // The low bits of 2^52 hold an integer as it is, which saves a conversion that AVX2 lacks.
  const Doubles exponent = (Doubles)(biased | 0x4330000000000000) - (4503599627370496.0 + 1023);
  const Doubles s = (mantissa - 1.0) / (mantissa + 1.0), z = s * s;
  Doubles series = z * (2.0 / 17);
  SENONE_UNROLL
  for (int odd = 15; odd > 1; odd -= 2) series = z * (series + 2.0 / odd);
  return exponent * 0.6931471805599453 + s * (series + 2.0);
}

// The sum of term(a's vector, b's vector) along two rows. Both are zero past their end.
template <class Term>
SENONE_INLINE double sum_terms(const double* a, const double* b, int width, Term term) {
  Doubles sums = {}, last_a = {}, last_b = {};
  int i = 0;
  for (; i + kDoubles <= width; i += kDoubles)
    sums += term(load<Doubles>(a + i), load<Doubles>(b + i));
  if (i < width) {
    __builtin_memcpy(&last_a, a + i, (width - i) * sizeof(double));
    __builtin_memcpy(&last_b, b + i, (width - i) * sizeof(double));
    sums += term(last_a, last_b);
  }
  double total = 0;
  for (int lane = 0; lane < kDoubles; ++lane) total += sums[lane];
  return total;
}

double entropy_score(double, const double* row, int width, const double*) {
  Doubles totals = {};
  const double sum = sum_terms(row, row, width, [&](Doubles counts, Doubles) {
    // Taking one histogram from another can leave a trace below zero.
    counts = larger(counts, 1e-200 - Doubles{});
    totals += counts;
    return counts * log_precisely(counts);
  });
  double total = 0;
  for (int lane = 0; lane < kDoubles; ++lane) total += totals[lane];
  return sum - total * __builtin_log(total);
}

SENONE_INLINE Floats information(Floats x) { return x * log_positive(x); }

float mixed_information(const float* p, const float* q, float share, int width) {
  Floats sums = {};
  for (int i = 0; i < width; i += kLanes)
    sums += information(share * load(p + i) + (1 - share) * load(q + i));
  return sum_lanes(sums);
}

// Each bin adds a term that is not negative, so little cancels. The bins that p lacks add up to
// a multiple of what q has in them, and need no logarithms.
void entropy_gaps(const Bin* bins, int count, float weight, const float* others, double* out) {
  constexpr int kRun = 64;  // terms that single precision can add up
  for (int lane = 0; lane < kBlock; lane += kLanes, others += kLanes, out += kLanes) {
    const Floats theirs = load(others), less = smaller(splat(weight), theirs) / (weight + theirs);
    const Floats s = weight < theirs ? less : 1 - less, r = weight < theirs ? 1 - less : less;
    for (int i = 0; i < kLanes; ++i) out[i] = 0;
    for (int first = 0; first < count; first += kRun) {
      Floats gap = {}, rest = {};
      for (const Bin* p = bins + first; p < bins + smaller(first + kRun, count); ++p) {
        const float* q = others + kBlock * (1 + 2 * ptrdiff_t(p->place));
        gap += s * p->information + r * load(q + kBlock) - information(s * p->value + r * load(q));
        rest += p->value - load(q);
      }
      gap -= information(r) * rest;
      for (int i = 0; i < kLanes; ++i) out[i] += gap[i];
    }
  }
}

double divergence(const double* a, const double* b, int width) {
  Doubles sums = {};
  for (int i = 0; i < width; i += kDoubles)
    sums += (load<Doubles>(a + i) - load<Doubles>(b + i)) *
            (load<Doubles>(a + width + i) - load<Doubles>(b + width + i));
  double total = 0;
  for (int lane = 0; lane < kDoubles; ++lane) total += sums[lane];
  return total;
}

double excess(const double* p, const double* q, int width) {
  return sum_terms(p, q, width, [](Doubles a, Doubles b) { return a - smaller(a, b); });
}

}  // namespace
}  // namespace senone
