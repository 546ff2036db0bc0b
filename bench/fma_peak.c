/* Prints one core's peak in single-precision GFLOP/s: independent multiply-adds and nothing else. */
#include <stdio.h>
#include <time.h>

#if defined(__AVX512F__)
#define LANES 16
#elif defined(__AVX__)
#define LANES 8
#else
#define LANES 4
#endif
#define CHAINS 12
#define STEPS 20000000

typedef float Floats __attribute__((vector_size(4 * LANES)));
volatile float source = 0.5f, sink;

int main(void) {
  double best = 0;
  for (int round = 0; round < 10; ++round) {
    Floats chains[CHAINS], factor = source - (Floats){0}, term = source + factor;
    struct timespec start, end;
    for (int c = 0; c < CHAINS; ++c) chains[c] = factor * (float)c;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (int step = 0; step < STEPS; ++step)
#pragma GCC unroll 12
      for (int c = 0; c < CHAINS; ++c) chains[c] = chains[c] * factor + term;
    for (int c = 1; c < CHAINS; ++c) chains[0] += chains[c];
    for (int lane = 0; lane < LANES; ++lane) sink = chains[0][lane];
    clock_gettime(CLOCK_MONOTONIC, &end);
    double nanoseconds = (end.tv_sec - start.tv_sec) * 1e9 + (end.tv_nsec - start.tv_nsec);
    double rate = 2.0 * LANES * CHAINS * STEPS / nanoseconds;
    if (rate > best) best = rate;
  }
  printf("%.1f\n", best);
}
