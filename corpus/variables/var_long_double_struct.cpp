// Declare-target struct holding a long double; size and field offsets must agree on both sides.
//@ launches: 1
struct Mix { char tag; long double wide; int tail; };
#pragma omp declare target
Mix mix;
#pragma omp end declare target
int main() {
  int r = 0;
  mix.tail = 3;
#pragma omp target update to(mix)
#pragma omp target map(from : r)
  r = mix.tail;
  return r != 3;
}

// CONTRACT-DAG: host entry mix size = 48{{$}}
// CONTRACT-DAG: device variable mix size = 48{{$}}
