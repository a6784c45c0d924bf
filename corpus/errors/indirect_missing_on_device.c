// The host lists an indirect function that the device never sees.
//@ only: 22+
//@ host-flags: -DHOST_PASS
//@ device-error: error: {{[Oo]}}ffloading entry for indirect declare target variable is incorrect: the address is invalid
#ifdef HOST_PASS
int callee(void) { return 1; }
#pragma omp declare target to(callee) indirect
#endif
