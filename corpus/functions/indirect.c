// From 18 on, an `indirect` function has a record of pointer size, named as a kernel is.
int increment(int v) { return v + 1; }
#pragma omp declare target to(increment) indirect
int direct(int v) { return v - 1; }
#pragma omp declare target to(direct) indirect(0)
