// Two regions on one line where the first is in constant-false code, so the host skips it.
//@ launches: 1
//@ known: reference miscomputes
//@ because: clang's host counts only the live region and its device counts both, so the kernel is the dead region
#define ADD(k) _Pragma("omp target map(tofrom : r)") { r += k; }
int main() {
  int r = 0;
  if (0) { ADD(1) } else { ADD(10) }
  return r != 10;
}

//@ [clang] audit: kernel-body
