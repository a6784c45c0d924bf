// The runtime packs each `firstprivate` array right behind one of 3 bytes.
struct alignas(16) Odd {
  short before, values[3];
};

int main(int one, char **) {
  char letters[3] = {1, 2, 3};
  // The runtime goes by the host's address, so this array is aligned to 2 bytes and no more.
  Odd holder = {0, {4, 5, 6}};
  short(&numbers)[3] = holder.values;
  int sums[3] = {};
#pragma omp target parallel for firstprivate(letters, numbers) map(sums)
  for (int i = 0; i < 3; i++)
    sums[i] = letters[i] + numbers[i];
#pragma omp target teams distribute firstprivate(letters, numbers) map(sums)
  for (int i = 0; i < 3; i++) {
#pragma omp parallel for
    for (int k = 0; k < one; k++)
      sums[i] += letters[k] + numbers[k];
  }
  // A mapped scalar is not packed, and its value comes back.
  int mapped = 0;
#pragma omp target firstprivate(letters) map(mapped)
  if (letters[0])
    mapped = 1;
  return sums[0] != 10 || sums[2] != 14 || mapped != 1;
}
