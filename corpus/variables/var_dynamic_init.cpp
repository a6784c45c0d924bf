// Declare-target globals with a dynamic initializer and a constructor/destructor pair.
//@ launches: 1
#pragma omp declare target
int seed() { return 20; }
struct Box { int v; Box() : v(seed() + 1) {} ~Box() { v = 0; } };
int first = seed();
Box box;
#pragma omp end declare target
int main() {
  int r = 0;
#pragma omp target map(from : r)
  r = first + box.v;
  return r != 41;
}

// [16] CONTRACT-DAG: device kernel __omp_offloading_D_F_first_l6_ctor reaches = _Z4seedv, first{{$}}
// [16] CONTRACT-DAG: host entry __omp_offloading_D_F_box_l7_dtor flags = 4{{$}}
// [18+] CONTRACT-DAG: device constructors 65535 reaches = {{.*}}_Z4seedv
// CONTRACT-DAG: device variable first initializer = 0{{$}}

//@ [13-14] audit: entry-symbol
