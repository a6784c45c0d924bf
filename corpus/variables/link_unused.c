// A `link` variable has a reference pointer and a record of pointer size, even if it is unused or
// only declared.
double big[1000];
extern int elsewhere;
#pragma omp declare target link(big)
#pragma omp declare target link(elsewhere)
