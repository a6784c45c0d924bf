// The runtime moves copies of any size and alignment between lanes, warps and teams.
//@ devices: nvptx64 amdgcn
//@ [nvptx64] launches: 2
struct Span { short low, high; char mark; };
#pragma omp declare reduction(widen : struct Span : \
  (omp_out.low = omp_in.low < omp_out.low ? omp_in.low : omp_out.low, \
  omp_out.high = omp_in.high > omp_out.high ? omp_in.high : omp_out.high)) initializer(omp_priv = {999, -1, 0})

int main(void) {
  char odd = 0;
  long sum = 5;
  int bins[5] = {0};
  struct Span span = {999, -1, 0};
#pragma omp target teams distribute parallel for num_teams(3) thread_limit(96) \
    reduction(^ : odd) reduction(+ : sum, bins) reduction(widen : span)
  for (int i = 0; i < 700; i++) {
    odd ^= i == 333;
    sum += i;
    bins[i % 5]++;
    span.low = i + 7 < span.low ? i + 7 : span.low;
    span.high = i > span.high ? i : span.high;
  }
  double total = 0;
#pragma omp target teams distribute num_teams(3) reduction(+ : total)
  for (int row = 0; row < 5; row++) {
    double part = 0;
#pragma omp parallel for reduction(+ : part)
    for (int column = 0; column < 200; column++)
      part += row;
    total += part;
  }
  return odd != 1 || sum != 244655 || bins[4] != 140 || span.low != 7 || span.high != 699 || total != 2000;
}
