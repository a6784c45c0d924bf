// Generated from seed 100001 of the profile maps. Cause: aggregate, section, use_device_addr.
int main() {
  int v81[2] = {1, 2};
#pragma omp target data map(tofrom : v81[0:2]) use_device_addr(v81[0:2])
  {
#pragma omp target has_device_addr(v81[0:2])
    {}
  }
}
//@ devices: nvptx64
//@ launches: 1
