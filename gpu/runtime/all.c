// offgpu's stand-in for the OpenMP device runtime of LLVM 22 and later, which Debian does not ship.
//
// It is meant to be plainly right, not fast: it takes most of a block's shared memory, and a heap
// allocation for each local that threads share.

#include "state.h"

#include "allocators.c"
#include "extensions.c"
#include "fortran.c"
#include "kernel.c"
#include "library.c"
#include "loops.c"
#include "queries.c"
#include "reduction.c"
#include "synchronize.c"
#include "tasks.c"
