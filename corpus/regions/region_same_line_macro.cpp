// Two different target regions expanded from macros on one source line.
//@ launches: 2
#define ADD(k) _Pragma("omp target map(tofrom : r)") { r += k; }
int main() {
  int r = 0;
  ADD(1) ADD(10)
  return r != 11;
}
