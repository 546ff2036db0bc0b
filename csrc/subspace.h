// The subspace model: Gaussian selection, and the scores of substates on the selected Gaussians.
#pragma once

#include "matrices.h"

namespace senone {
namespace {

constexpr float kNever = -1e30f;

SENONE_INLINE int count_at_least(const float* scores, int count, float least) {
  Ints found = {};
  int i = 0, total = 0;
  for (; i + kLanes <= count; i += kLanes) found -= load(scores + i) >= least;
  for (; i < count; ++i) total += scores[i] >= least;
  for (int lane = 0; lane < kLanes; ++lane) total += found[lane];
  return total;
}

// Sorting would mispredict at every step. Instead a threshold, which changes little from frame to
// frame, leaves a few more than are wanted, and each of those counts how many beat it.
void top(const float* scores, int count, int wanted, float* threshold, float* scratch,
         int32_t* out) {
  float low = -__builtin_inff(), high = __builtin_inff(), step = 2;
  for (int tries = 0; tries < 24 && count > wanted + 3 * kBlock; ++tries) {
    const int found = count_at_least(scores, count, *threshold);
    (found >= wanted ? low : high) = *threshold;
    if (found >= wanted && found <= wanted + kBlock) break;
    const bool bracketed = high - low < __builtin_inff();
    *threshold = bracketed ? (low + high) / 2 : *threshold + (found < wanted ? -step : step);
    step *= 2;
  }
  int32_t* places = reinterpret_cast<int32_t*>(scratch + count + kBlock);
  int kept = 0;
  for (int i = 0; i < count; ++i) {
    scratch[kept] = larger(scores[i], -__builtin_inff()), places[kept] = i;  // NaN comes last
    kept += scratch[kept] >= low;
  }
  Ints lanes;
  for (int lane = 0; lane < kLanes; ++lane) lanes[lane] = lane;
  for (int first = 0; first < kept; first += kLanes) {
    const Floats own = load(scratch + first);
    Ints rank = {};
    for (int j = 0; j < first; ++j) rank -= scratch[j] >= own;
    for (int j = first; j < smaller(kept, first + kLanes); ++j)
      rank -= (scratch[j] > own) | ((scratch[j] == own) & (lanes > j - first));
    for (int j = first + kLanes; j < kept; ++j) rank -= scratch[j] > own;
    for (int lane = 0; lane < smaller(kLanes, kept - first); ++lane)
      out[smaller(rank[lane], wanted)] = places[first + lane];
  }
}

void project_selected(const Selected* g, const float* frames, const int32_t* entries, int count,
                      float* scratch, float* out) {
  const int dim = g->dim, width = round_up(dim + g->size, kBlock);
  float* product = scratch + kTile * dim;
  Floats last_lanes;  // which lanes of the last vector of the whitened frame are part of it
  for (int lane = 0; lane < kLanes; ++lane) last_lanes[lane] = lane <= (dim - 1) % kLanes;
  for (int first = 0; first < count; first += kTile) {
    const int held = smaller(count - first, kTile);
    for (int i = 0; i < held; ++i) {
      const float* __restrict x = frames + ptrdiff_t(entries[first + i] / g->selected) * dim;
      float* __restrict centred = scratch + i * dim;
      for (int s = 0; s <= g->size; s += 16)
        __builtin_prefetch(out + ptrdiff_t(entries[first + i]) * (g->size + 1) + s, 1);
      for_lanes(dim, [&](auto kind, int d) {
        using T = decltype(kind);
        store(centred + d, load<T>(x + d) - load<T>(g->centre + d));
      });
    }
    multiply(scratch, dim, 1, g->matrix, product, held, dim, width);
    for (int i = 0; i < held; ++i) {
      const float* __restrict row = product + i * width;
      float* __restrict to = out + ptrdiff_t(entries[first + i]) * (g->size + 1);
      int d = (dim - 1) / kLanes * kLanes;
      Floats squares = load(row + d) * last_lanes * load(row + d);
      while ((d -= kLanes) >= 0) squares += load(row + d) * load(row + d);
      for_lanes(g->size,
                [&](auto kind, int s) { store(to + s, load<decltype(kind)>(row + dim + s)); });
      to[g->size] = g->constant - 0.5f * sum_lanes(squares);
    }
  }
}

// One frame's normalisers, with each selected Gaussian on a lane.
SENONE_INLINE void gather_normalisers(const Substates& s, ptrdiff_t substate,
                                      const int32_t* selection, float* out) {
  const float* normalisers = s.normalisers + substate * s.gaussians;
  for (int k = 0; k < s.selected; ++k) out[k] = normalisers[selection[k]];
  for (int k = s.selected; k < s.lanes; ++k) out[k] = kNever;
}

// Adds the rest of the scores to the normalisers in out (Frames, lanes).
template <int Frames>
SENONE_INLINE void score_substate(const Substates& s, ptrdiff_t substate, const float* columns,
                                  float* out) {
  constexpr int kChains = Frames == 1 ? 4 : 1;  // one sum alone would wait on itself
  const float* vector = s.vectors + substate * s.size;
  for (int k = 0; k < s.lanes; k += kLanes) {
    Floats total[Frames * kChains] = {};
    int i = 0;
    for (; i + kChains <= s.size; i += kChains) {
      SENONE_UNROLL
      for (int c = 0; c < Frames * kChains; ++c)
        total[c] += vector[i + c % kChains] *
                    load(columns + (c / kChains * s.size + i + c % kChains) * s.lanes + k);
    }
    for (; i < s.size; ++i) total[0] += vector[i] * load(columns + i * s.lanes + k);
    for (int c = 1; c < kChains; ++c) total[0] += total[c];
    SENONE_UNROLL
    for (int t = 0; t < Frames; ++t)
      store(out + t * s.lanes + k, load(out + t * s.lanes + k) + total[t] + s.biases[substate]);
  }
}

void log_sum(const float* rows, const float* offsets, int count, float* out) {
  for (int t = 0; t < kBlock; t += kLanes) {
    const auto term = [&](int i) {
      return load(rows + i * kBlock + t) + (offsets ? offsets[i] : 0);
    };
    Floats best = term(0), total = {};
    for (int i = 1; i < count; ++i) best = larger(best, term(i));
    for (int i = 0; i < count; ++i) total += exp2_negative((term(i) - best) * (1 / kLn2));
    store(out + t, best + log_positive(total));
  }
}

void score_substates(const Substates* s, int first, int count, const float* columns,
                     const int32_t* selection, float* scratch, float* out) {
  constexpr int kFrames = kBlock / 2;
  float* by_gaussian = scratch + kBlock * s->lanes;
  for (int m = 0; m < count; ++m) {
    for (int t = 0; t < kBlock; ++t)
      gather_normalisers(*s, first + m, selection + t * s->selected, scratch + t * s->lanes);
    for (int t = 0; t < kBlock; t += kFrames)
      score_substate<kFrames>(*s, first + m, columns + t * s->size * s->lanes,
                              scratch + t * s->lanes);
    transpose(scratch, kBlock, s->lanes, by_gaussian, kBlock);
    log_sum(by_gaussian, nullptr, s->selected, out + m * kBlock);
  }
}

float substate_posteriors(const Substates* s, int first, int count, const float* log_weights,
                          const float* columns, const int32_t* selection, float* out) {
  Floats best = splat(kNever), total = {};
  // All the gathers go first, so that their cache misses overlap.
  for (int m = 0; m < count; ++m) gather_normalisers(*s, first + m, selection, out + m * s->lanes);
  for (int m = 0; m < count; ++m) {
    float* row = out + m * s->lanes;
    score_substate<1>(*s, first + m, columns, row);
    for (int k = 0; k < s->lanes; k += kLanes) {
      store(row + k, load(row + k) + log_weights[m]);
      best = larger(best, load(row + k));
    }
  }
  float most = best[0];
  for (int lane = 1; lane < kLanes; ++lane) most = larger(most, best[lane]);
  for (int i = 0; i < count * s->lanes; i += kLanes) {
    store(out + i, exp2_negative((load(out + i) - most) * (1 / kLn2)));
    total += load(out + i);
  }
  const float sum = sum_lanes(total);
  for (int i = 0; i < count * s->lanes; i += kLanes) store(out + i, load(out + i) * (1 / sum));
  return most + __builtin_logf(sum);
}

float total(const float* values, int count) {
  Floats sums = {};
  int i = 0;
  for (; i + kLanes <= count; i += kLanes) sums += load(values + i);
  float sum = sum_lanes(sums);
  for (; i < count; ++i) sum += values[i];
  return sum;
}

void add_floats(const float* __restrict values, double* __restrict totals, int count) {
  for (int i = 0; i < count; ++i) totals[i] += values[i];
}

void add_scaled(const float* __restrict values, float scale, float* __restrict totals, int count) {
  for (int i = 0; i < count; ++i) totals[i] += scale * values[i];
}

}  // namespace
}  // namespace senone
