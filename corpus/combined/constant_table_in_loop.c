// A loop reads a local table, which the optimizer replaces by the constant that initializes it.
//@ flags: -O2
//@ only: 22
//@ launches: 1
int main(int one, char **arguments) {
  int out[32], count = 5 + one;
#pragma omp target teams distribute parallel for map(from : out)
  for (int i = 0; i < 32; i++) {
    const int weight[] = {3, 1, 4, 15, 9, 2, 6, 5};
    int total = 0;
    for (int k = 1; k < count; k++)
      total += weight[k] ^ i;
    out[i] = total;
  }
  return out[0] != 31;
}
//@ [gpu] known: reference faults wrong-space
//@ because: OpenMPOpt marks the loads as being from the stack, and InstCombine then points them at the constant
