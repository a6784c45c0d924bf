// The build fails. With PTX 7.8 a kernel has about 4 KiB of parameters; this has 601 of 8 bytes.
#define TEN(f, x) f(x##0) f(x##1) f(x##2) f(x##3) f(x##4) f(x##5) f(x##6) f(x##7) f(x##8) f(x##9)
#define HUNDRED(f, x) TEN(f, x##0) TEN(f, x##1) TEN(f, x##2) TEN(f, x##3) TEN(f, x##4) TEN(f, x##5) TEN(f, x##6) TEN(f, x##7) TEN(f, x##8) TEN(f, x##9)
#define ALL(f) HUNDRED(f, a) HUNDRED(f, b) HUNDRED(f, c) HUNDRED(f, d) HUNDRED(f, e) HUNDRED(f, g)
#define DECLARE(x) long x = argc;
#define ADD(x) +x
int main(int argc, char **argv) {
  long got;
  ALL(DECLARE)
#pragma omp target map(from : got)
  got = 0 ALL(ADD);
  return got != 600;
}
