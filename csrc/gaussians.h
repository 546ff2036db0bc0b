// Diagonal Gaussian mixtures. Frames lie on the lanes and parameters are broadcast, so a mixture
// of any size fills every lane.
#pragma once

#include "matrices.h"

namespace senone {
namespace {

// scores (count, Frames) for Vectors * kLanes of the frames.
template <int Frames, int Vectors, int Gaussians>
SENONE_INLINE void score_gaussians(const float* rows, const float* constants, int count, int dim,
                                   const float* columns, ptrdiff_t stride, float* scores) {
  for (; count >= Gaussians; count -= Gaussians) {
    Floats total[Gaussians][Vectors];
    SENONE_UNROLL
    for (int g = 0; g < Gaussians; ++g) {
      SENONE_UNROLL
      for (int v = 0; v < Vectors; ++v) total[g][v] = splat(constants[g]);
    }
    for (ptrdiff_t d = 0; d < dim; ++d) {
      SENONE_UNROLL
      for (int g = 0; g < Gaussians; ++g) {
        const float* pair = rows + 2 * (ptrdiff_t(g) * dim + d);
        SENONE_UNROLL
        for (int v = 0; v < Vectors; ++v) {
          const Floats z = load(columns + d * stride + v * kLanes) * pair[0] + pair[1];
          total[g][v] -= z * z;
        }
      }
    }
    SENONE_UNROLL
    for (int g = 0; g < Gaussians; ++g) {
      SENONE_UNROLL
      for (int v = 0; v < Vectors; ++v) store(scores + g * Frames + v * kLanes, total[g][v]);
    }
    rows += 2 * Gaussians * dim, constants += Gaussians, scores += Gaussians * Frames;
  }
  if constexpr (Gaussians > 1)
    if (count)
      score_gaussians<Frames, Vectors, Gaussians - 1>(rows, constants, count, dim, columns, stride,
                                                      scores);
}

// One state's log-likelihoods (Frames). With Posteriors, scratch (Gaussians, Frames) is left
// holding each Gaussian's share of `weights`.
template <int Frames, bool Posteriors>
SENONE_INLINE void score_mixture(const Mixtures& m, int state, const float* columns,
                                 ptrdiff_t stride, float* scratch, float* out,
                                 const float* weights = nullptr) {
  constexpr int kVectors = Frames / kLanes < 4 ? Frames / kLanes : 4;
  constexpr int kGaussians = kAccumulators / kVectors < 8 ? kAccumulators / kVectors : 8;
  const ptrdiff_t first = m.offsets[state];
  const int count = m.offsets[state + 1] - first;
  for (int t = 0; t < Frames; t += kVectors * kLanes) {
    float* scores = scratch + t;
    score_gaussians<Frames, kVectors, kGaussians>(m.rows + 2 * first * m.dim, m.constants + first,
                                                  count, m.dim, columns + t, stride, scores);
    Floats best[kVectors], total[kVectors] = {};
    SENONE_UNROLL
    for (int v = 0; v < kVectors; ++v) best[v] = load(scores + v * kLanes);
    for (int g = 1; g < count; ++g) {
      SENONE_UNROLL
      for (int v = 0; v < kVectors; ++v)
        best[v] = larger(best[v], load(scores + g * Frames + v * kLanes));
    }
    for (int g = 0; g < count; ++g) {
      SENONE_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        float* score = scores + g * Frames + v * kLanes;
        const Floats share = exp2_negative(load(score) - best[v]);
        total[v] += share;
        if constexpr (Posteriors) store(score, share);
      }
    }
    SENONE_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      store(out + t + v * kLanes, best[v] * kLn2 + log_positive(total[v]));
      if constexpr (Posteriors) {
        const Floats scale = load(weights + t + v * kLanes) / total[v];
        for (int g = 0; g < count; ++g) {
          float* share = scores + g * Frames + v * kLanes;
          store(share, load(share) * scale);
        }
      }
    }
  }
}

void score_block(const Mixtures* m, int state, const float* columns, ptrdiff_t stride,
                 float* scratch, float* out) {
  score_mixture<kBlock, false>(*m, state, columns, stride, scratch, out);
}

void rank_block(const Mixtures* m, const float* columns, int wanted, float* scratch,
                int32_t* places, float* out) {
  constexpr int kVectors = kBlock / kLanes;
  constexpr float kNone = -__builtin_inff();
  const int count = m->offsets[1];
  score_gaussians<kBlock, kVectors, 8 / kVectors>(m->rows, m->constants, count, m->dim, columns,
                                                  kBlock, scratch);
  for (int rank = 0; rank < wanted; ++rank, places += kBlock, out += kBlock) {
    for (int lane = 0; lane < kBlock; lane += kLanes) {
      // Apart, neither loop has to wait for each comparison before it starts the next.
      const auto score = [=](int g) { return load(scratch + g * kBlock + lane); };
      Floats best = score(count - 1);
      for (int g = 0; g + 1 < count; g += 2) best = larger(best, larger(score(g), score(g + 1)));
      Ints place = {}, number = count - Ints{};
      for (int g = count - 1; g >= 0; --g) number -= 1, place = score(g) == best ? number : place;
      store(places + lane, place), store(out + lane, best * kLn2);
    }
    for (int lane = 0; lane < kBlock; ++lane) scratch[places[lane] * kBlock + lane] = kNone;
  }
}

void score_all(const Mixtures* m, int states, const float* frames, ptrdiff_t count, float* scratch,
               float* out, ptrdiff_t out_stride) {
  constexpr int kTiles = 4;  // share each pass over the parameters, and still fit the first cache
  const int dim = m->dim;
  float* last = scratch + kTiles * kTile * dim;
  float* scores = last + kTile;
  for (ptrdiff_t first = 0; first < count; first += kTiles * kTile) {
    const int held = smaller<ptrdiff_t>(count - first, kTiles * kTile);
    for (int t = 0; t < held; t += kTile)
      to_columns([=](ptrdiff_t i) { return frames + (first + t + i) * dim; }, held - t, kTile, dim,
                 scratch + t * dim, kTile);
    for (int state = 0; state < states; ++state)
      for (int t = 0; t < held; t += kTile) {
        float* to = out + state * out_stride + first + t;
        const bool whole = t + kTile <= held;
        score_mixture<kTile, false>(*m, state, scratch + t * dim, kTile, scores, whole ? to : last);
        if (!whole) __builtin_memcpy(to, last, (held - t) * sizeof(float));
      }
  }
}

// Calls use(index, count, stride) for each tile of the selection, with its Gaussians' weighted
// posteriors in `posteriors` (Gaussians, stride). Returns the weighted log-likelihood.
template <class Use>
SENONE_INLINE double for_posteriors(const Mixtures& m, int state, const Selection& s,
                                    float* columns, float* posteriors, Use use) {
  const ptrdiff_t dim = m.dim;
  double log_likelihood = 0;
  for (ptrdiff_t first = 0; first < s.count;) {
    const int stride = s.count - first > kTile / 2 ? kTile : kBlock;
    const int count = smaller<ptrdiff_t>(s.count - first, stride);
    const int32_t* index = s.index + first;
    // One state's frames are scattered over the corpus, so the hardware cannot foresee them.
    for (ptrdiff_t t = first + count; t < smaller<ptrdiff_t>(first + count + kTile, s.count); ++t)
      for (int d = 0; d < dim + 15; d += 16) __builtin_prefetch(s.frames + s.index[t] * dim + d);
    to_columns([&](ptrdiff_t t) { return s.frames + index[t] * dim; }, count, stride, dim, columns,
               stride);
    float weights[kTile] = {}, scores[kTile];
    for (int t = 0; t < count; ++t) weights[t] = s.weights ? s.weights[first + t] : 1.0f;
    if (stride == kTile)
      score_mixture<kTile, true>(m, state, columns, kTile, posteriors, scores, weights);
    else
      score_mixture<kBlock, true>(m, state, columns, kBlock, posteriors, scores, weights);
    Floats total = {};
    for (int t = 0; t < stride; t += kLanes) total += load(scores + t) * load(weights + t);
    log_likelihood += sum_lanes(total);
    use(index, count, stride);
    first += count;
  }
  return log_likelihood;
}

// row = x - centre, then its square.
SENONE_INLINE void centred_powers(const float* x, const float* centre, int dim, float* row) {
  for_lanes(dim, [&](auto kind, int d) {
    const auto centred = load<decltype(kind)>(x + d) - load<decltype(kind)>(centre + d);
    store(row + d, centred);
    store(row + dim + d, centred * centred);
  });
}

// Single precision sums one tile at a time, about a frame of the state's own, so that an offset
// in the features costs no accuracy. Tiles are added, and the offset restored, in double.
double accumulate(const Mixtures* m, int state, const Selection* s, float* scratch, double* totals,
                  double* occupancy, double* sums, double* squares) {
  if (!s->count) return 0;
  const ptrdiff_t dim = m->dim, first = m->offsets[state];
  const int gaussians = m->offsets[state + 1] - first, width = round_up(2 * dim, kBlock);
  float* powers = scratch + dim * kTile;
  float* posteriors = powers + width * kTile;
  float* partial = posteriors + gaussians * kTile;
  const float* centre = s->frames + s->index[0] * dim;
  double* counts = totals + ptrdiff_t(gaussians) * width;
  __builtin_memset(totals, 0, sizeof(double) * gaussians * (width + 1));
  const double log_likelihood = for_posteriors(
      *m, state, *s, scratch, posteriors, [&](const int32_t* index, int count, int stride) {
        for (int t = 0; t < count; ++t)
          centred_powers(s->frames + index[t] * dim, centre, dim, powers + t * width);
        multiply(posteriors, stride, 1, powers, partial, gaussians, count, width);
        for (int i = 0; i < gaussians * width; ++i) totals[i] += partial[i];
        for (int g = 0; g < gaussians; ++g) {
          Floats total = {};
          for (int t = 0; t < stride; t += kLanes) total += load(posteriors + g * stride + t);
          counts[g] += sum_lanes(total);
        }
      });
  for (int g = 0; g < gaussians; ++g) {
    const double* total = totals + g * width;
    occupancy[first + g] += counts[g];
    for (int d = 0; d < dim; ++d) {
      const double moved = counts[g] * centre[d];
      sums[(first + g) * dim + d] += total[d] + moved;
      squares[(first + g) * dim + d] += total[dim + d] + centre[d] * (2 * total[d] + moved);
    }
  }
  return log_likelihood;
}

void expect(const Mixtures* m, int state, const Selection* s, const float* table, int width,
            float* scratch, float* out) {
  const ptrdiff_t first = m->offsets[state];
  const int gaussians = m->offsets[state + 1] - first;
  float* means = scratch + m->dim * kTile;
  float* posteriors = means + width * kTile;
  for_posteriors(*m, state, *s, scratch, posteriors,
                 [&](const int32_t* index, int count, int stride) {
                   multiply(posteriors, 1, stride, table + first * width, means, count, gaussians,
                            width);
                   for (int t = 0; t < count; ++t) {
                     float* row = out + ptrdiff_t(index[t]) * width;
                     for (int i = 0; i < width; i += kLanes)
                       store(row + i, load(row + i) + load(means + t * width + i));
                   }
                 });
}

}  // namespace
}  // namespace senone
