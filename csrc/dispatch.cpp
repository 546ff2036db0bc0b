#include "loops.h"

namespace senone {

extern const Loops baseline, portable16, avx2, avx512;

const Loops* const* runnable_loops() {
  static const Loops* found[5];
  int count = 0;
#ifdef SENONE_X86
  const bool fma = __builtin_cpu_supports("fma");
  if (fma && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw"))
    found[count++] = &avx512;
  if (fma && __builtin_cpu_supports("avx2")) found[count++] = &avx2;
#endif
  found[count++] = &baseline;
  found[count++] = &portable16;
  return found;
}

}  // namespace senone
