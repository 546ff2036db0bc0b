// Transposition, and the product of matrices too small for BLAS to pay.
#pragma once

#include "vectors.h"

namespace senone {
namespace {

// Puts row(0) to row(count - 1) on the lanes of columns (dim, stride). Lanes up to `padded` repeat
// the last row, and the last square overlaps its neighbour, so nothing outside a row is read.
template <class Row>
SENONE_INLINE void to_columns(Row row, ptrdiff_t count, ptrdiff_t padded, int dim, float* columns,
                              ptrdiff_t stride) {
  for (ptrdiff_t first = 0; first < padded; first += kLanes) {
    const float* rows[kLanes];
    for (int lane = 0; lane < kLanes; ++lane) rows[lane] = row(smaller(first + lane, count - 1));
    if (dim < kLanes) {
      for (int d = 0; d < dim; ++d)
        for (int lane = 0; lane < kLanes; ++lane)
          columns[d * stride + first + lane] = rows[lane][d];
      continue;
    }
    for (int next = 0; next < dim; next += kLanes) {
      const int d = smaller(next, dim - kLanes);
      Floats square[kLanes];
      SENONE_UNROLL
      for (int i = 0; i < kLanes; ++i) square[i] = load(rows[i] + d);
      transpose_square(square);
      SENONE_UNROLL
      for (int i = 0; i < kLanes; ++i) store(columns + (d + i) * stride + first, square[i]);
    }
  }
}

void transpose(const float* rows, ptrdiff_t count, int dim, float* columns, ptrdiff_t stride) {
  to_columns([=](ptrdiff_t i) { return rows + i * dim; }, count,
             (count + kBlock - 1) / kBlock * kBlock, dim, columns, stride);
}

struct Product {
  ptrdiff_t a_row, a_inner;
  int inner, width;
};

// Rows x Vectors of the product stay in registers; what is left over goes to smaller tiles.
template <int Rows, int Vectors>
void multiply_rows(const Product p, const float* a, const float* b, float* c, ptrdiff_t rows) {
  for (; rows >= Rows; rows -= Rows, a += Rows * p.a_row, c += Rows * p.width) {
    Floats total[Rows][Vectors] = {};
    for (int i = 0; i < p.inner; ++i) {
      SENONE_UNROLL
      for (int r = 0; r < Rows; ++r) {
        const float factor = a[r * p.a_row + i * p.a_inner];
        SENONE_UNROLL
        for (int v = 0; v < Vectors; ++v)
          total[r][v] += factor * load(b + ptrdiff_t(i) * p.width + v * kLanes);
      }
    }
    SENONE_UNROLL
    for (int r = 0; r < Rows; ++r) {
      SENONE_UNROLL
      for (int v = 0; v < Vectors; ++v) store(c + r * p.width + v * kLanes, total[r][v]);
    }
  }
  if constexpr (Rows > 1)
    if (rows) multiply_rows<Rows / 2, Vectors>(p, a, b, c, rows);
}

template <int Vectors>
void multiply_columns(const Product p, const float* a, const float* b, float* c, ptrdiff_t rows,
                      int vectors) {
  for (; vectors >= Vectors; vectors -= Vectors, b += Vectors * kLanes, c += Vectors * kLanes)
    multiply_rows<4, Vectors>(p, a, b, c, rows);
  if constexpr (Vectors > 1)
    if (vectors) multiply_columns<Vectors - 1>(p, a, b, c, rows, vectors);
}

void multiply(const float* a, ptrdiff_t a_row, ptrdiff_t a_inner, const float* b, float* c,
              ptrdiff_t rows, int inner, int width) {
  multiply_columns<kAccumulators / 3>({a_row, a_inner, inner, width}, a, b, c, rows,
                                      width / kLanes);
}

// The lower triangle of [x, 1] [x, 1]'. Each row's last vector runs over into the next row, and
// the last row's up to kLanes floats past the end. `padded` is scratch for dim + 1 + kLanes.
SENONE_INLINE void outer_product(const float* x, int dim, float* padded, float* out) {
  __builtin_memcpy(padded, x, dim * sizeof(float));
  padded[dim] = 1;
  for (int i = 0; i <= dim; out += ++i)
    for (int j = 0; j <= i; j += kLanes) store(out + j, padded[i] * load(padded + j));
}

void add_scatter(const float* frames, ptrdiff_t count, int dim, const float* weights,
                 ptrdiff_t weights_row, ptrdiff_t weights_column, int columns, float* scratch,
                 double* out) {
  const ptrdiff_t width = round_up((dim + 1) * (dim + 2) / 2, kBlock);
  float* partial = scratch + 2 * kTile * width + kBlock;
  for (ptrdiff_t first = 0; first < count; first += 2 * kTile) {
    const int held = smaller<ptrdiff_t>(count - first, 2 * kTile);
    for (int t = 0; t < held; ++t)
      outer_product(frames + (first + t) * dim, dim, partial + columns * width,
                    scratch + t * width);
    multiply(weights + first * weights_row, weights_column, weights_row, scratch, partial, columns,
             held, width);
    for (ptrdiff_t i = 0; i < columns * width; ++i) out[i] += partial[i];
  }
}

}  // namespace
}  // namespace senone
