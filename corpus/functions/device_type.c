// A function with a `device_type` is defined on that side only. One that is declared for the
// device is defined there even if no region calls it.
int for_host(void) { return 1; }
int for_device(void) { return 2; }
int for_both(void) { return 3; }
#pragma omp declare target to(for_host) device_type(host)
#pragma omp declare target to(for_device) device_type(nohost)
#pragma omp declare target to(for_both) device_type(any)

// HOST-NOT: define {{.*}}@for_device(
// DEVICE-NOT: @for_host(
// DEVICE: define {{.*}}@for_device(
// DEVICE-NOT: @for_host(
// DEVICE: define {{.*}}@for_both(
// DEVICE-NOT: @for_host(
