// A diagnostic after a continued pragma points at the user's own line and column.
void broken(int n) {
#pragma omp target \
    map(tofrom : n)
  //@ host-error: source_error.c:[[@LINE+1]]:7: error: use of undeclared identifier 'missing'
  n = missing;
}
