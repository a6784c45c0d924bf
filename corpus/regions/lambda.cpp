// The parent of a region in a lambda is the function around it, however deep the nesting.
//@ launches: 2
int compute(int start) {
  auto add = [](int v) {
#pragma omp target map(tofrom : v)
    v += 4;
    return v;
  };
  auto outer = [](int w) {
    return [](int v) {
#pragma omp target map(tofrom : v)
      v *= 2;
      return v;
    }(w);
  };
  return outer(add(start));
}

int main() { return compute(1) != 10; }

// CONTRACT-DAG: device kernel __omp_offloading_D_F__Z7computei_l5 linkage
// CONTRACT-DAG: device kernel __omp_offloading_D_F__Z7computei_l11 linkage
