// offgpu's stand-in for the OpenMP device runtime of LLVM 22, which Debian does not ship.
//
// It is meant to be plainly right, not fast, and it runs only on the simulator: it keeps more in
// shared memory than a real GPU has, and relies on launches that never overlap.

#include "state.h"

#include "kernel.c"
#include "library.c"
#include "loops.c"
#include "queries.c"
#include "reduction.c"
#include "synchronize.c"
#include "tasks.c"
