// Rows of double-precision statistics, as tying adds and scores them.
#pragma once

#include "vectors.h"

namespace senone {
namespace {

constexpr int kDoubles = kLanes / 2;

void add_moments(const Selection* s, int dim, double* __restrict row) {
  for (ptrdiff_t t = 0; t < s->count; ++t) {
    const float* x = s->frames + ptrdiff_t(s->index[t]) * dim;
    const double weight = s->weights ? s->weights[t] : 1.0;
    for (int d = 0; d < dim; ++d) {
      const double weighted = weight * x[d];
      row[d] += weighted, row[dim + d] += weighted * x[d];
    }
  }
}

template <class Operation>
SENONE_INLINE void combine(const double* a, const double* b, double* out, int width,
                           Operation operation) {
  int i = 0;
  for (; i + kDoubles <= width; i += kDoubles)
    store(out + i, operation(load<Doubles>(a + i), load<Doubles>(b + i)));
  for (; i < width; ++i) store(out + i, operation(load<double>(a + i), load<double>(b + i)));
}

void add(const double* a, const double* b, double* out, int width) {
  combine(a, b, out, width, [](auto x, auto y) { return x + y; });
}

void subtract(const double* a, const double* b, double* out, int width) {
  combine(a, b, out, width, [](auto x, auto y) { return x - y; });
}

// With r = variance / floor, a dimension costs min(r, 1) + log(max(r, 1)) + log(2 pi floor).
// One logarithm serves the product of them all, which can only overflow, never underflow.
double gaussian_score(double count, const double* row, int width, const double* floors) {
  if (!(count > 0)) return 0;
  const int dim = width / 2;
  const double share = 1 / count;
  const auto ratio = [&](auto kind, int d) {
    using T = decltype(kind);
    const T mean = load<T>(row + d) * share;
    return (load<T>(row + dim + d) * share - mean * mean) * load<T>(floors + d);
  };
  const Doubles ones = 1.0 - Doubles{};
  Doubles products = ones, fits = {};
  int d = 0;
  for (; d + kDoubles <= dim; d += kDoubles) {
    const Doubles r = ratio(ones, d);
    products *= larger(r, ones), fits += smaller(r, ones);
  }
  double product = 1, fit = 0;
  for (; d < dim; ++d) product *= larger(ratio(1.0, d), 1.0), fit += smaller(ratio(1.0, d), 1.0);
  for (int lane = 0; lane < kDoubles; ++lane) product *= products[lane], fit += fits[lane];
  if (product < 1e308)
    fit += __builtin_log(product);
  else
    for (d = 0; d < dim; ++d) fit += __builtin_log(larger(ratio(1.0, d), 1.0));
  return -0.5 * count * (fit + floors[dim]);
}

}  // namespace
}  // namespace senone
