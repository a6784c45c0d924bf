// Two regions on one line, the first with a constant-false if clause.
//@ launches: 1
//@ known: reference miscomputes
//@ known: host entry *_main_l* presence
//@ known: host launch *_main_l* presence
//@ known: host fallback *_main_l*.1 presence
//@ known: host module entry-order
//@ because: clang's host gives the plain name to the if(0) region and names the entry K.1, which the device lacks, so the image fails to load
int main() {
  int r = 0;
  _Pragma("omp target if(0) map(tofrom : r)") { r += 1; } _Pragma("omp target map(tofrom : r)") { r += 10; }
  return r != 11;
}

//@ [clang] audit: entry-symbol
