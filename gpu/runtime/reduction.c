// Reductions. The compiler passes the functions that move and combine its list of variables, and
// the one thread that gets 1 back adds its list to the original variables.

#include "state.h"

// Fetches the list of the lane `distance` above, and combines it as `method` says.
typedef void Shuffle(void *list, int16_t lane, int16_t distance, int16_t method);
// Moves the list of each warp's first lane to the lanes of the first warp.
typedef void Gather(void *list, int32_t warps);
typedef void Transfer(void *buffer, int32_t record, void *list);

enum { EVERY_LANE_COMBINES = 0, LOWER_LANES_COMBINE = 1 };
// Added to a distance if all 32 lanes take part, which spares each shuffle finding that out. A
// shuffle ignores this bit, and with EVERY_LANE_COMBINES the compiler's function only passes it on.
enum { WHOLE_WARP = 256 };

INLINE uint32_t team_lanes(void) {
  // The first answer is the same in every warp, which keeps what follows from it cheap.
  if (thread_count() % WARP == 0)
    return WARP;
  uint32_t left = thread_count() - thread_number() / WARP * WARP;
  return left < WARP ? left : WARP;
}

int32_t __kmpc_shuffle_int32(int32_t value, int16_t distance, int16_t width) {
  uint32_t members = UINT32_MAX;
  if (!(distance & WHOLE_WARP))
    members = members >> (WARP - team_lanes()) << (hardware_thread() - thread_number()) % WARP;
  return shuffle_down(members, value, distance, width);
}

int64_t __kmpc_shuffle_int64(int64_t value, int16_t distance, int16_t width) {
  uint32_t low = __kmpc_shuffle_int32(value, distance, width);
  return (uint64_t)__kmpc_shuffle_int32(value >> 32, distance, width) << 32 | low;
}

// Leaves the result of the first `lanes` lanes in lane 0.
INLINE void reduce_warp(void *list, Shuffle *shuffle, uint32_t lanes) {
  if (team_lanes() == WARP && (lanes & (lanes - 1)) == 0) {
#pragma nounroll
    for (uint32_t distance = lanes / 2; distance > 0; distance /= 2)
      shuffle(list, 0, WHOLE_WARP | distance, EVERY_LANE_COMBINES);
    return;
  }
  for (; lanes > 1; lanes -= lanes / 2)
    shuffle(list, hardware_thread() % WARP, lanes / 2, LOWER_LANES_COMBINE);
}

int32_t __kmpc_nvptx_parallel_reduce_nowait_v2(Location location, uint64_t size, void *list,
                                               Shuffle *shuffle, Gather *gather) {
  uint32_t warps = (thread_count() + WARP - 1) / WARP;
  reduce_warp(list, shuffle, team_lanes());
  if (warps > 1) {
    gather(list, warps);
    if (thread_number() < WARP)
      reduce_warp(list, shuffle, warps);
  }
  return thread_number() == 0;
}

#if __clang_major__ < 23
void *__kmpc_reduction_get_fixed_buffer(void) { return __offgpu_team.launch->reduction_buffer; }

// The teams take turns to combine their lists in one record. The last one takes the result.
int32_t __kmpc_nvptx_teams_reduce_nowait_v2(Location location, void *buffer, uint32_t records,
                                            uint64_t size, void *list, Shuffle *shuffle,
                                            Gather *gather, Transfer *copy_to_buffer,
                                            Transfer *combine_in_buffer, Transfer *copy_to_list,
                                            Transfer *combine_in_list) {
  if (__kmpc_is_spmd_exec_mode() && hardware_thread() != 0)
    return 0;
  if (team_count() == 1)
    return 1;
  LaunchEnvironment *launch = __offgpu_team.launch;
  lock(&launch->reduction_lock, DEVICE);
  uint32_t before = __nvvm_atom_inc_gen_ui(&launch->teams_reduced, team_count() - 1);
  bool is_last = before == team_count() - 1;
  if (is_last)
    combine_in_list(buffer, 0, list);
  else if (before == 0)
    copy_to_buffer(buffer, 0, list);
  else
    combine_in_buffer(buffer, 0, list);
  unlock(&launch->reduction_lock, DEVICE);
  return is_last;
}
#else
// Each team leaves its list in a record of its own. The last one combines them all.
int32_t __kmpc_gpu_xteam_reduce_nowait(Location location, void *list, Shuffle *shuffle, Gather *gather,
                                       Transfer *copy_to_buffer, Transfer *copy_to_list,
                                       Transfer *combine_in_list) {
  if (__kmpc_is_spmd_exec_mode() && hardware_thread() != 0)
    return 0;
  if (team_count() == 1)
    return 1;
  LaunchEnvironment *launch = __offgpu_team.launch;
  copy_to_buffer(launch->reduction_buffer, team_number(), list);
  fence(DEVICE);
  if (__nvvm_atom_inc_gen_ui(&launch->teams_reduced, team_count() - 1) != team_count() - 1)
    return 0;
  fence(DEVICE);
  copy_to_list(launch->reduction_buffer, 0, list);
  for (uint32_t team = 1; team < team_count(); team++)
    combine_in_list(launch->reduction_buffer, team, list);
  return 1;
}
#endif
