// The build fails. A GPU has 64 KiB of constant memory; this has 80,000 bytes.
#pragma omp begin declare target device_type(nohost)
static const __attribute__((address_space(4))) int table[20000] = {1, 2, 3, [19999] = 4};
#pragma omp end declare target
int main(int argc, char **argv) {
  int got = 0;
#pragma omp target map(from : got)
  got = table[argc];
  return got != 2;
}
