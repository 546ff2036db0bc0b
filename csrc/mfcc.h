// Mel cepstra, with a different frame on each lane: the Fourier transform then needs no shuffles.
#pragma once

#include "matrices.h"

namespace senone {
namespace {

struct Complex {
  Floats re, im;
};

SENONE_INLINE Complex rotate(Complex z, const float* twiddle) {
  return {z.re * twiddle[0] - z.im * twiddle[1], z.re * twiddle[1] + z.im * twiddle[0]};
}

SENONE_INLINE void butterfly(Complex& a, Complex& b, const float* twiddle) {
  const Complex turned = rotate(b, twiddle);
  b = {a.re - turned.re, a.im - turned.im};
  a = {a.re + turned.re, a.im + turned.im};
}

// In place, from bit-reversed order. Two stages go together to halve the stores.
SENONE_INLINE void fourier(Complex* z, int size, const float* twiddles) {
  int span = 1;
  for (; 4 * span <= size; span *= 4)
    for (int first = 0; first < size; first += 4 * span)
      for (int k = 0; k < span; ++k) {
        Complex* at = z + first + k;
        Complex a = at[0], b = at[span], c = at[2 * span], d = at[3 * span];
        const int turn = k * (size / span);
        butterfly(a, b, twiddles + 2 * turn), butterfly(c, d, twiddles + 2 * turn);
        butterfly(a, c, twiddles + turn), butterfly(b, d, twiddles + turn + size);
        at[0] = a, at[span] = b, at[2 * span] = c, at[3 * span] = d;
      }
  if (span < size)
    for (int k = 0; k < span; ++k) butterfly(z[k], z[span + k], twiddles + 4 * k);
}

// Even and odd samples become the real and imaginary parts of a transform of half the size.
// Returns the energy before pre-emphasis, if the plan needs it.
SENONE_INLINE Floats window_frames(const MfccPlan& p, const Floats* samples, Complex* z) {
  Floats mean = {};
  if (p.remove_offset) {
    for (int i = 0; i < p.length; ++i) mean += samples[i];
    mean /= float(p.length);
  }
  const auto windowed = [&](int i) {
    if (i >= p.length) return Floats{};
    return (samples[i] - mean - p.preemphasis * (samples[i ? i - 1 : 0] - mean)) * p.window[i];
  };
  for (int i = 0; i < p.fft_size / 2; ++i)
    z[p.reversed[i]] = {windowed(2 * i), windowed(2 * i + 1)};
  Floats energy = {};
  if (p.energy_scale)
    for (int i = 0; i < p.length; ++i) energy += (samples[i] - mean) * (samples[i] - mean);
  return energy;
}

SENONE_INLINE void power_spectrum(const MfccPlan& p, const Complex* z, Floats* power) {
  const int size = p.fft_size / 2;
  for (int k = 0; k < size; ++k) {
    const Complex a = z[k], b = z[(size - k) & (size - 1)];
    const Complex odd = rotate({a.im + b.im, b.re - a.re}, p.twiddles + 2 * k);
    const Floats re = a.re + b.re + odd.re, im = a.im - b.im + odd.im;
    power[k] = 0.25f * (re * re + im * im);
  }
}

void mfcc(const MfccPlan* plan, const float* samples, ptrdiff_t frames, float* scratch,
          float* out) {
  const MfccPlan& p = *plan;
  Floats* columns = reinterpret_cast<Floats*>(scratch);
  Complex* z = reinterpret_cast<Complex*>(columns + p.fft_size);
  Floats* energies = columns + 2 * p.fft_size;
  for (ptrdiff_t first = 0; first < frames; first += kLanes) {
    const int count = smaller<ptrdiff_t>(frames - first, kLanes);
    to_columns([&](ptrdiff_t t) { return samples + (first + t) * p.shift; }, count, kLanes,
               p.length, scratch, kLanes);
    const Floats whole = window_frames(p, columns, z) * p.energy_scale + p.energy_noise;
    fourier(z, p.fft_size / 2, p.twiddles);
    power_spectrum(p, z, columns);
    for (int band = 0; band < p.bands; ++band) {
      Floats energy = splat(p.band_noise[band]);
      for (int k = p.band_bins[2 * band]; k < p.band_bins[2 * band + 1]; ++k)
        energy += columns[k] * p.filters[band * (p.fft_size / 2) + k];
      energies[band] = log_positive(larger(energy, splat(__FLT_EPSILON__)));
    }
    for (int c = 0; c < p.cepstra; ++c) {
      Floats total = {};
      for (int band = 0; band < p.bands; ++band)
        total += energies[band] * p.cosines[c * p.bands + band];
      if (c == 0 && p.energy_scale) total = log_positive(larger(whole, splat(__FLT_EPSILON__)));
      for (int t = 0; t < count; ++t) out[(first + t) * p.cepstra + c] = total[t];
    }
  }
}

}  // namespace
}  // namespace senone
