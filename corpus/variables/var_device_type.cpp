// Variables restricted to one side with device_type(host) and device_type(nohost).
//@ launches: 1
int host_only = 1;
int dev_only = 2;
#pragma omp declare target to(host_only) device_type(host)
#pragma omp declare target to(dev_only) device_type(nohost)
int main() {
  int r = 0;
#pragma omp target map(from : r)
  r = 1;
  return r != host_only;
}

// HOST-NOT: entry.{{host|dev}}_only
// CONTRACT-DAG: device variable dev_only initializer = 2{{$}}
// DEVICE-NOT: @host_only
