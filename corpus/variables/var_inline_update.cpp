// Inline declare-target variable updated from the host; it must stay a mutable, visible device symbol.
//@ launches: 1
#pragma omp declare target
inline int knob = 1;
inline int unread = 2;
#pragma omp end declare target
int main() {
  int r = 0;
  knob = 8; unread = 3;
#pragma omp target update to(knob, unread)
#pragma omp target map(from : r)
  r = knob;
  return r != 8;
}

// CONTRACT-DAG: host entry unread size = 4{{$}}
// CONTRACT-DAG: device variable knob linkage = linkonce_odr

//@ [13-16 gpu clang] audit: discardable-symbol
//@ [16] known: device variable knob kept
//@ [16] known: device variable unread kept
//@ because: clang 16 lets the optimizer delete the variable
