// The runtime packs small firstprivate arrays into one block, and must keep each aligned.
//@ only: 22
//@ launches: 1
int main() {
  char letters[3] = {1, 2, 3};
  // The runtime goes by the host's address, so this array is aligned to 2 bytes and no more.
  struct alignas(16) {
    short before, values[3];
  } holder = {0, {4, 5, 6}};
  short(&numbers)[3] = holder.values;
  int sum = 0;
#pragma omp target firstprivate(letters, numbers) map(from : sum)
  sum = letters[2] + numbers[1];
  return sum != 8;
}
//@ [gpu] known: reference faults misaligned
//@ [gpu] known: run memory misaligned
//@ because: libomptarget takes an offset of 3 for an alignment of 3, and adds no padding for 2
