// Two members of a `link` struct are copied in both directions.
//@ launches: 1
struct Pair { int low, high; };
Pair pair = {11, 22};
#pragma omp declare target link(pair)

int main() {
  int sum = 0;
#pragma omp target map(tofrom : pair.low, pair.high) map(from : sum)
  {
    sum = pair.low + pair.high;
    pair.high = 7;
  }
  return sum != 33 || pair.high != 7;
}
//@ [clang] audit: uncopied-member pair
//@ known: reference miscomputes
//@ known: host launch __omp_offloading_D_F_main_l9 map-types
//@ because: clang does not mark the members as parts of the struct, so the runtime copies neither
