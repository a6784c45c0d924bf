// Right result: each rounding mode gives the host's bits, and lanes exchange what PTX says.
#include <fenv.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { N = 2048, RESULTS = 12 };

#ifdef __NVPTX__
#define ROUNDED(mode, a, b, c, x, y, z, n)                                                         \
  {__nvvm_add_##mode##_d(a, b),    __nvvm_mul_##mode##_d(a, b), __nvvm_div_##mode##_d(a, b),       \
   __nvvm_fma_##mode##_d(a, b, c), __nvvm_sqrt_##mode##_d(fabs(a)), __nvvm_ll2d_##mode(n),         \
   __nvvm_add_##mode##_f(x, y),    __nvvm_div_##mode##_f(x, y), __nvvm_fma_##mode##_f(x, y, z),    \
   __nvvm_sqrt_##mode##_f(fabsf(x)), __nvvm_d2f_##mode(a), __nvvm_ll2f_##mode(n)}
#else
#define ROUNDED(mode, a, b, c, x, y, z, n)                                                         \
  {a + b, a * b, a / b, fma(a, b, c), sqrt(fabs(a)), (double)n,                                    \
   x + y, x / y, fmaf(x, y, z), sqrtf(fabsf(x)), (float)a, (float)n}
#endif

#define COMPUTE(mode, out)                                                                         \
  for (int i = 0; i < N; i++) {                                                                    \
    double own[] = ROUNDED(mode, wide[i], wide[i + 1], wide[i + 2], narrow[i], narrow[i + 1],      \
                           narrow[i + 2], whole[i]);                                               \
    memcpy(out[i], own, sizeof own);                                                               \
  }

#define COMPARE(mode, host_mode)                                                                   \
  _Pragma("omp target parallel for") COMPUTE(mode, device)                                         \
  fesetround(host_mode);                                                                           \
  COMPUTE(mode, host)                                                                              \
  fesetround(FE_TONEAREST);                                                                        \
  if (memcmp(device, host, sizeof host))                                                           \
    puts(#mode " differs");

static void rounding(void) {
  double wide[N + 2], device[N][RESULTS], host[N][RESULTS];
  float narrow[N + 2];
  long whole[N + 2];
  for (int i = 0; i < N + 2; i++) {
    // Every other stretch reaches overflow and the subnormal numbers.
    double exponent = (drand48() - 0.51) * (i / 8 % 2 ? 2 : 0.02);
    wide[i] = ldexp(drand48() - 0.5, exponent * 1040);
    narrow[i] = ldexp(drand48() - 0.5, exponent * 130);
    whole[i] = mrand48() * mrand48() >> i % 40;
  }
  COMPARE(rn, FE_TONEAREST)
  COMPARE(rz, FE_TOWARDZERO)
  COMPARE(rm, FE_DOWNWARD)
  COMPARE(rp, FE_UPWARD)
}

static void exchanges(void) {
  int wrong = 0;
#pragma omp target parallel num_threads(64) reduction(| : wrong)
  {
#ifdef __NVPTX__
    int lane = __nvvm_read_ptx_sreg_laneid(), in_eights = 24 << 8;
    wrong |= __nvvm_shfl_sync_up_i32(-1, lane, 3, in_eights) != (lane % 8 < 3 ? lane : lane - 3);
    wrong |= __nvvm_shfl_sync_bfly_i32(-1, lane, 5, 31) != (lane ^ 5);
    wrong |= __nvvm_shfl_sync_idx_i32(-1, lane, 2, in_eights | 31) != lane / 8 * 8 + 2;
    wrong |= __nvvm_vote_all_sync(-1, lane) | !__nvvm_vote_any_sync(-1, lane);
    wrong |= __nvvm_match_any_sync_i32(-1, lane % 4) != 0x11111111u << lane % 4;
    wrong |= lane % 2 && __nvvm_vote_ballot_sync(0xaaaaaaaa, lane < 8) != 0xaa;
    wrong |= __nvvm_bar0_popc(lane < 5) != 10;
#endif
  }
  if (wrong)
    puts("an exchange differs");
}

int main(void) {
  rounding();
  exchanges();
}
