// The host cannot call a function that only the device has.
//@ host-error: function {{.*}}with 'device_type(nohost)' is not available on host
int for_device(void) { return 1; }
#pragma omp declare target to(for_device) device_type(nohost)
int main(void) { return for_device(); }
