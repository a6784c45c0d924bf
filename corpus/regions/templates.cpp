// A template has one region per instantiation. Code that is never emitted has none.
//@ launches: 3
template <class T> T twice(T v) {
#pragma omp target map(tofrom : v)
  v += v;
  return v;
}

template <int Step> struct Counter {
  static int after(int v) {
#pragma omp target map(tofrom : v)
    v += Step;
    return v;
  }
  static void never_instantiated() {
#pragma omp target
    ;
  }
};

inline void never_called() {
#pragma omp target
  ;
}

int main() { return twice(2) != 4 || twice(1.5) != 3.0 || Counter<5>::after(1) != 6; }

// CONTRACT-DAG: device kernel __omp_offloading_D_F__Z5twiceIiET_S0__l4 linkage
// CONTRACT-DAG: device kernel __omp_offloading_D_F__Z5twiceIdET_S0__l4 linkage
// CONTRACT-DAG: device kernel __omp_offloading_D_F__ZN7CounterILi5EE5afterEi_l11 linkage
// CONTRACT-DAG: host launch __omp_offloading_D_F__Z5twiceIiET_S0__l4 sizes = 4{{$}}
// CONTRACT-DAG: host launch __omp_offloading_D_F__Z5twiceIdET_S0__l4 sizes = 8{{$}}
// HOST-NOT: never_
// DEVICE-NOT: never_
