// Each map type moves data in its own directions, and no others.
//@ launches: 1
int main(void) {
  int in = 1, out = 2, both = 3, neither = 4, plain = 5;
#pragma omp target map(to : in) map(from : out) map(tofrom : both) map(alloc : neither) map(plain)
  {
    neither = 40;
    out = in + neither;
    both += in;
    plain += in;
    in = 0;
  }
  return in != 1 || out != 41 || both != 4 || neither != 4 || plain != 6;
}

// CONTRACT-DAG: host launch __omp_offloading_D_F_main_l5 map-types = param, from+param, to+param, to+from+param, to+from+param{{$}}
