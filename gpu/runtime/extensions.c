// The `ompx_` functions, with which a bare kernel works as one in CUDA does.

#include "state.h"

#define COORDINATE(name, special)                                                                  \
  int ompx_##name(int axis) {                                                                      \
    return axis == 0   ? __nvvm_read_ptx_sreg_##special##_x()                                      \
           : axis == 1 ? __nvvm_read_ptx_sreg_##special##_y()                                      \
                       : __nvvm_read_ptx_sreg_##special##_z();                                     \
  }

COORDINATE(thread_id, tid)
COORDINATE(block_id, ctaid)
COORDINATE(block_dim, ntid)
COORDINATE(grid_dim, nctaid)

void ompx_sync_block(int ordering) { __syncthreads(); }
void ompx_sync_block_acq_rel(void) { __syncthreads(); }
void ompx_sync_block_divergent(int ordering) { __kmpc_barrier_simple_generic(NULL, 0); }

uint64_t ompx_ballot_sync(uint64_t members, int vote) {
  uint32_t ballot;
  __asm__ volatile("{ .reg .pred vote;\n"
                   "  setp.ne.u32 vote, %1, 0;\n"
                   "  vote.sync.ballot.b32 %0, vote, %2; }"
                   : "=r"(ballot)
                   : "r"(vote), "r"((uint32_t)members));
  return ballot;
}

int ompx_shfl_down_sync_i(uint64_t members, int value, unsigned distance, int width) {
  return shuffle_down(members, value, distance, width);
}

long ompx_shfl_down_sync_l(uint64_t members, long value, unsigned distance, int width) {
  uint32_t low = shuffle_down(members, value, distance, width);
  return (uint64_t)shuffle_down(members, value >> 32, distance, width) << 32 | low;
}

float ompx_shfl_down_sync_f(uint64_t members, float value, unsigned distance, int width) {
  return __builtin_bit_cast(float, shuffle_down(members, __builtin_bit_cast(int, value), distance, width));
}

double ompx_shfl_down_sync_d(uint64_t members, double value, unsigned distance, int width) {
  long bits = __builtin_bit_cast(long, value);
  return __builtin_bit_cast(double, ompx_shfl_down_sync_l(members, bits, distance, width));
}
