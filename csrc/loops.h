// The vector loops, as one table of functions per instruction set.
// Nothing here checks its arguments: the Cython entry points do.
#pragma once

#include <cstddef>
#include <cstdint>

namespace senone {

constexpr int kBlock = 16;  // frames that a search scores at a time
constexpr int kTile = 64;   // frames that the dense loops hold at a time

// Diagonal Gaussians in base 2: log2(weight * density) = constant - sum((scale * x + shift)^2).
// That costs the same two multiply-adds as the expanded square, without its cancellation.
struct Mixtures {
  const float* rows;       // (gaussians, dim, 2): scale, shift
  const float* constants;  // (gaussians)
  const int32_t* offsets;  // (states + 1): each state's first Gaussian
  int dim;
};

// The frames that belong to one state.
struct Selection {
  const float* frames;   // (any, dim)
  const int32_t* index;  // (count) rows of `frames`
  const float* weights;  // (count), or null for ones
  ptrdiff_t count;
};

// One full-covariance Gaussian, for the frames that selected it.
struct Selected {
  const float* centre;  // (dim)
  const float* matrix;  // (dim, dim + size rounded up to kBlock): whitening, then projections
  float constant;
  int dim, size, selected;
};

struct Substates {
  const float* vectors;      // (substates, size), each ending with 1
  const float* normalisers;  // (substates, gaussians)
  const float* biases;       // (substates)
  int size, gaussians;
  int selected, lanes;  // Gaussians for each frame, and that rounded up to kBlock
};

struct Bin {
  int32_t place;
  float value, information;  // p, and p log p
};

struct MfccPlan {
  int length, shift, fft_size, bands, cepstra;
  int remove_offset;
  float preemphasis;
  // If the scale is not zero, C0 gives way to log(scale * the frame's energy + noise).
  float energy_scale, energy_noise;
  const float* window;       // (length)
  const float* twiddles;     // (fft_size / 2, 2): cosine and sine of -2 pi k / fft_size
  const int32_t* reversed;   // (fft_size / 2): the bit-reversal permutation
  const int32_t* band_bins;  // (bands, 2): each filter's first bin and the one past its last
  const float* filters;      // (bands, fft_size / 2)
  const float* band_noise;   // (bands): added to each band's energy
  const float* cosines;      // (cepstra, bands)
};

struct Loops {
  const char* name;

  // rows (count, dim) to columns (dim, stride), filled to a multiple of kBlock.
  void (*transpose)(const float* rows, ptrdiff_t count, int dim, float* columns, ptrdiff_t stride);
  // c (rows, width) = a (rows, inner) b (inner, width); width is a multiple of kBlock.
  void (*multiply)(const float* a, ptrdiff_t a_row, ptrdiff_t a_inner, const float* b, float* c,
                   ptrdiff_t rows, int inner, int width);
  // For each of the columns of weights, adds to a row of out (columns, width) the weighted lower
  // triangles of [x, 1] [x, 1]'; width is their size rounded up to kBlock.
  // Scratch: (2 * kTile + columns) * width + dim + 3 * kBlock floats.
  void (*add_scatter)(const float* frames, ptrdiff_t count, int dim, const float* weights,
                      ptrdiff_t weights_row, ptrdiff_t weights_column, int columns, float* scratch,
                      double* out);
  // out (frames, cepstra). Scratch: (2 * fft_size + bands) * kBlock floats, 64-byte aligned.
  void (*mfcc)(const MfccPlan*, const float* samples, ptrdiff_t frames, float* scratch, float* out);

  // One state's log-likelihoods on kBlock frames. Scratch: its Gaussians * kBlock floats.
  void (*score_block)(const Mixtures*, int state, const float* columns, ptrdiff_t stride,
                      float* scratch, float* out);
  // For each of kBlock frames, the `wanted` likeliest Gaussians of state 0, best first: their
  // places (wanted, kBlock) and log-likelihoods. Scratch: as for score_block.
  void (*rank_block)(const Mixtures*, const float* columns, int wanted, float* scratch,
                     int32_t* places, float* out);
  // out (states, out_stride) for frames (count, dim).
  // Scratch: (4 * dim + most Gaussians of a state + 1) * kTile floats.
  void (*score_all)(const Mixtures*, int states, const float* frames, ptrdiff_t count,
                    float* scratch, float* out, ptrdiff_t out_stride);
  // Adds to the statistics of one state's Gaussians, and returns the log-likelihood.
  // With width = 2 * dim rounded up to kBlock, scratch is (dim + width + Gaussians) * kTile
  // + Gaussians * width floats, and totals is Gaussians * (width + 1) doubles.
  double (*accumulate)(const Mixtures*, int state, const Selection*, float* scratch,
                       double* totals, double* occupancy, double* sums, double* squares);
  // Adds to each selected frame's row of out (any, width) the posterior mean of the state's rows
  // of table (gaussians, width). Scratch: (dim + width + Gaussians) * kTile floats.
  void (*expect)(const Mixtures*, int state, const Selection*, const float* table, int width,
                 float* scratch, float* out);

  // out (wanted + 1): the places of the highest scores, best first, then rubbish.
  // `threshold` carries a guess from call to call. Scratch: 2 * (count + kBlock) floats.
  void (*top)(const float* scores, int count, int wanted, float* threshold, float* scratch,
              int32_t* out);
  // Entry e is of frame e / selected. Row e of out (entries, size + 1) gets the centred frame's
  // projections, then the constant less half its whitened square.
  // Scratch: kTile * (dim + the matrix's width) floats.
  void (*project_selected)(const Selected*, const float* frames, const int32_t* entries, int count,
                           float* scratch, float* out);
  // out (count, kBlock): substates' log-likelihoods, from each frame's rows as columns
  // (kBlock, size, lanes) and selection (kBlock, selected). Scratch: 2 * kBlock * lanes floats.
  void (*score_substates)(const Substates*, int first, int count, const float* columns,
                          const int32_t* selection, float* scratch, float* out);
  // out (kBlock) = log sum_i exp(rows[i] + offsets[i]), for rows (count, kBlock).
  void (*log_sum)(const float* rows, const float* offsets, int count, float* out);
  // out (count, lanes): one frame's posteriors. Returns its log-likelihood.
  float (*substate_posteriors)(const Substates*, int first, int count, const float* log_weights,
                               const float* columns, const int32_t* selection, float* out);
  float (*total)(const float* values, int count);
  void (*add_floats)(const float* values, double* totals, int count);
  void (*add_scaled)(const float* values, float scale, float* totals, int count);

  // row (2 * dim) += the weighted sums, then sums of squares, of the selected frames.
  void (*add_moments)(const Selection*, int dim, double* row);
  // out = a + b, out = a - b; rows may be unaligned, and out may be a.
  void (*add)(const double* a, const double* b, double* out, int width);
  void (*subtract)(const double* a, const double* b, double* out, int width);
  // Log-likelihood of a row of moments under its own Gaussian.
  // `floors` holds 1 / floor for each dimension, then the sum of log(2 pi floor).
  double (*gaussian_score)(double count, const double* row, int width, const double* floors);

  // Log-likelihood of a row of counts under its own shares. The other arguments are not used.
  double (*entropy_score)(double count, const double* row, int width, const double*);
  // The sum of m log m, for m = share * p + (1 - share) * q > 0. Width is a multiple of kBlock.
  float (*mixed_information)(const float* p, const float* q, float share, int width);
  // out (kBlock): the sums of s p log p + r q log q - m log m, for m = s p + r q, where s and r are
  // the two weights' shares. `bins` are those where p is positive. others (1 + 2 * width, kBlock)
  // has histograms of p's total: their weights, then q and q log q for each bin.
  void (*entropy_gaps)(const Bin* bins, int count, float weight, const float* others, double* out);
  // The sum of (p - q) (log p - log q), for rows (2, width) of values and their logarithms.
  // Width is a multiple of kBlock.
  double (*divergence)(const double* a, const double* b, int width);
  // The sum of p - min(p, q).
  double (*excess)(const double* p, const double* q, int width);
};

// Those that this processor can run, best first, ending with null.
const Loops* const* runnable_loops();

}  // namespace senone
