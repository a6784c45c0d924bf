// Shares a loop's iterations between the teams, or between the threads of a team.

#include "state.h"

// The compiler's names for schedules. The bits above MODIFIERS only say `monotonic` or not.
enum {
  STATIC_CHUNKED = 33,
  STATIC = 34,
  RUNTIME = 37,
  STATIC_SIMD = 45,
  FIRST_ORDERED = 65,
  LAST_ORDERED = 72,
  DISTRIBUTE_CHUNKED = 91,
  DISTRIBUTE = 92,
  // The chunks of `distribute`, each shared by the threads one iteration at a time.
  DISTRIBUTE_AND_FOR = 93,
  MODIFIERS = 1 << 29,
};

// clang's loops: the bounds become those of the caller's first chunk, and `stride` the distance to
// its next. T is the loop variable's type, S its signed form and U its unsigned one.
#define STATIC_INIT(suffix, T, S, U)                                                               \
  INLINE void share_##suffix(int32_t kind, int32_t *is_last, T *lower, T *upper, S *stride,        \
                             S chunk, U own, U workers) {                                          \
    T first = *lower, last = *upper;                                                               \
    U count = (U)last - (U)first + 1;                                                              \
    if (kind == STATIC_SIMD && chunk > 0)                                                          \
      chunk *= ((count + workers - 1) / workers + chunk - 1) / chunk;                              \
    if (kind != STATIC && kind != DISTRIBUTE && chunk > 0) {                                       \
      *lower = first + own * chunk;                                                                \
      *upper = (U)*lower + chunk - 1;                                                              \
      *stride = workers * chunk;                                                                   \
      *is_last = (count - 1) / chunk % workers == own;                                             \
      if (kind == STATIC_SIMD && *upper > last)                                                    \
        *upper = last;                                                                             \
      return;                                                                                      \
    }                                                                                              \
    U each = count / workers, longer = count % workers, length = each + (own < longer);            \
    *lower = first + own * each + (own < longer ? own : longer);                                   \
    *upper = (U)*lower + length - 1;                                                               \
    *stride = count;                                                                               \
    *is_last = length > 0 && *upper == last;                                                       \
  }                                                                                                \
                                                                                                   \
  void __kmpc_for_static_init_##suffix(Location location, int32_t thread, int32_t kind,            \
                                       int32_t *is_last, T *lower, T *upper, S *stride, S step,    \
                                       S chunk) {                                                  \
    U own = thread_number(), workers = thread_count();                                             \
    kind %= MODIFIERS;                                                                             \
    if (kind == DISTRIBUTE_AND_FOR) {                                                              \
      own += team_number() * workers;                                                              \
      workers *= team_count();                                                                     \
    } else if (kind == DISTRIBUTE || kind == DISTRIBUTE_CHUNKED) {                                 \
      own = team_number();                                                                         \
      workers = team_count();                                                                      \
    }                                                                                              \
    share_##suffix(kind, is_last, lower, upper, stride, chunk, own, workers);                      \
  }                                                                                                \
                                                                                                   \
  void __kmpc_distribute_static_init_##suffix(Location location, int32_t thread, int32_t kind,     \
                                              int32_t *is_last, T *lower, T *upper, S *stride,     \
                                              S step, S chunk) {                                   \
    __kmpc_for_static_init_##suffix(location, thread, kind, is_last, lower, upper, stride, step,   \
                                    chunk);                                                        \
  }

// Any other schedule may give any chunk to any thread, so the threads simply take turns.
#define DISPATCH(suffix, T, S, U)                                                                  \
  void __kmpc_dispatch_init_##suffix(Location location, int32_t thread, int32_t kind, T lower,     \
                                     T upper, S step, S chunk) {                                   \
    REQUIRE(step == 1);                                                                            \
    uint64_t count = upper < lower ? 0 : (U)upper - (U)lower + (uint64_t)1;                        \
    begin_dispatch(kind % MODIFIERS, lower, count, chunk);                                         \
  }                                                                                                \
                                                                                                   \
  int32_t __kmpc_dispatch_next_##suffix(Location location, int32_t thread, int32_t *is_last,       \
                                        T *lower, T *upper, S *stride) {                           \
    Schedule *loop = own_schedule();                                                               \
    if (loop->left == 0)                                                                           \
      return 0;                                                                                    \
    *is_last = loop->left <= loop->chunk_size;                                                     \
    *lower = loop->next;                                                                           \
    *upper = loop->next + (*is_last ? loop->left : loop->chunk_size) - 1;                          \
    *stride = 1;                                                                                   \
    skip_chunks(loop, thread_count());                                                             \
    return 1;                                                                                      \
  }                                                                                                \
                                                                                                   \
  void __kmpc_dispatch_fini_##suffix(Location location, int32_t thread) {}

static void skip_chunks(Schedule *loop, uint32_t chunks) {
  uint64_t distance = chunks * loop->chunk_size;
  loop->next += distance;
  loop->left -= distance < loop->left ? distance : loop->left;
}

static void begin_dispatch(int32_t kind, uint64_t first, uint64_t count, int64_t chunk) {
  Schedule *loop = own_schedule();
  if (kind == RUNTIME)
    chunk = self()->has_schedule ? loop->chunk : 1;
  loop->chunk_size = kind >= FIRST_ORDERED && kind <= LAST_ORDERED ? count : chunk > 0 ? chunk : 1;
  loop->next = first;
  loop->left = count;
  skip_chunks(loop, thread_number());
}

// flang's loops: the runtime calls the body for each of the caller's iterations. A compiler that
// has launched a thread for every iteration sets `only_once`.
#define STATIC_LOOP(suffix, T, S, U)                                                               \
  INLINE void each_##suffix(void (*body)(T, void *), void *captures, uint64_t start,               \
                            uint64_t end, uint64_t own, uint64_t workers, uint64_t chunk,          \
                            bool only_once) {                                                      \
    chunk = chunk ? chunk : 1;                                                                     \
    for (uint64_t next = start + own * chunk; next < end; next += workers * chunk)                 \
      for (uint64_t index = next; index < next + chunk && index < end; index++) {                  \
        body(index, captures);                                                                     \
        if (only_once)                                                                             \
          return;                                                                                  \
      }                                                                                            \
  }                                                                                                \
                                                                                                   \
  void __kmpc_for_static_loop_##suffix(Location location, void (*body)(T, void *), void *captures, \
                                       T count, T threads, T chunk, uint8_t only_once) {           \
    each_##suffix(body, captures, 0, count > 0 ? count : 0, thread_number(), threads, chunk,       \
                  only_once);                                                                      \
  }                                                                                                \
                                                                                                   \
  void __kmpc_distribute_static_loop_##suffix(Location location, void (*body)(T, void *),          \
                                              void *captures, T count, T chunk,                    \
                                              uint8_t only_once) {                                 \
    each_##suffix(body, captures, 0, count > 0 ? count : 0, team_number(), team_count(), chunk,    \
                  only_once);                                                                      \
  }                                                                                                \
                                                                                                   \
  void __kmpc_distribute_for_static_loop_##suffix(Location location, void (*body)(T, void *),      \
                                                  void *captures, T count, T threads,              \
                                                  T team_chunk, T chunk, uint8_t only_once) {      \
    uint64_t end = count > 0 ? count : 0;                                                          \
    uint64_t span = team_chunk ? team_chunk : threads * (uint64_t)(chunk ? chunk : 1);             \
    for (uint64_t start = team_number() * span; start < end; start += team_count() * span) {       \
      each_##suffix(body, captures, start, start + span < end ? start + span : end,                \
                    thread_number(), threads, chunk, only_once);                                   \
      if (only_once)                                                                               \
        return;                                                                                    \
    }                                                                                              \
  }

#define FOR_EACH_TYPE(define)                                                                      \
  define(4, int32_t, int32_t, uint32_t) define(4u, uint32_t, int32_t, uint32_t)                    \
  define(8, int64_t, int64_t, uint64_t) define(8u, uint64_t, int64_t, uint64_t)

FOR_EACH_TYPE(STATIC_INIT)
FOR_EACH_TYPE(DISPATCH)
FOR_EACH_TYPE(STATIC_LOOP)

void __kmpc_for_static_fini(Location location, int32_t thread) {}
void __kmpc_distribute_static_fini(Location location, int32_t thread) {}
void __kmpc_dispatch_deinit(Location location, int32_t thread) {}
