// Defines what two_units.c declares.
#pragma omp declare target
int total = 30;
int add(int v) { return total += v; }
#pragma omp end declare target
