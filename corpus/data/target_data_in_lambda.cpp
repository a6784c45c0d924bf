// The body of a data region in a lambda sees the variables that the lambda captured.
//@ launches: 1
int main() {
  int value = 5, seen = 0;
  auto work = [&] {
#pragma omp target data map(to : value)
    {
      value += 1;
#pragma omp target map(to : value) map(from : seen)
      seen = value;
    }
  };
  work();
  return seen != 5 || value != 6;
}
//@ [clang] audit: lost-capture main*
//@ known: host launch *_main_l9 slot-*
//@ known: reference miscomputes
//@ because: clang takes the captured variables for static ones, and makes a global of zeros for each
//@ [19+ nvptx64] known: run memory stale-device-copy
//@ because: the kernel reads the old value, to show that the device has a copy of its own
