// The host lists variables that the device never sees. One error does not stop the next.
//@ host-flags: -DHOST_PASS
//@ tags: valgrind
//@ device-error: error: {{[Oo]}}ffloading entry for declare target variable first is incorrect: the address is invalid
//@ device-error: error: {{[Oo]}}ffloading entry for declare target variable second is incorrect: the address is invalid
#ifdef HOST_PASS
#pragma omp declare target
int first = 1;
int second = 2;
#pragma omp end declare target
#endif
