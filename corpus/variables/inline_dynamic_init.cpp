// An inline variable's guard is set before its initializer runs.
//@ only: 22
#pragma omp declare target
int first2() { return 3; }
inline int v2 = first2();
#pragma omp end declare target
int main() { v2 = 15; }
