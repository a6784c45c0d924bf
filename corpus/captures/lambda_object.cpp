// A lambda's captures by reference and of pointers are redirected to the device's storage.
//@ launches: 1
template <class Body> void on_device(Body body) {
#pragma omp target
  body();
}

int main() {
  int total = 1, step = 4, buffer[2] = {0, 0};
  int *p = buffer;
#pragma omp target data map(tofrom : total, buffer)
  on_device([&total, step, p] {
    total += step;
    p[1] = step;
  });
  return total != 5 || buffer[1] != 4;
}
