// `defaultmap(firstprivate : scalar)` passes a pointer as it is, too.
//@ only: 22
void aim(int *p) {
  int v[2];
#pragma omp target defaultmap(firstprivate : scalar) defaultmap(tofrom : aggregate) defaultmap(default : pointer)
  {
    p = &v[0];
    p[0] = 2;
  }
}
