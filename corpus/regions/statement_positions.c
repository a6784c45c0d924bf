// A region as the unbraced body of if, else, for, do and case keeps the statement's shape.
//@ launches: 6
int main(int argc, char **argv) {
  int r = 0;
  if (argc > 5)
#pragma omp target map(tofrom : r)
    r += 1000;
  else
#pragma omp target map(tofrom : r)
    r += 1;
  for (int i = 0; i < 3; i++)
#pragma omp target map(tofrom : r)
    if (i != 1)
      r += 10;
  do
#pragma omp target map(tofrom : r)
    r += 100;
  while (0);
  switch (argc) {
  case 1:
#pragma omp target map(tofrom : r)
    r *= 2;
    break;
  default:
    r = 0;
  }
  return r != 242;
}
