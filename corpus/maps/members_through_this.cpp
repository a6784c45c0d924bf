// Members named without `this`, among them a pointer's section and one of a base class.
//@ launches: 1
struct Shape { int n = 3; };

struct Series : Shape {
  int *values;
  int total = 0;
  void accumulate() {
#pragma omp target map(to : n, values[0:n]) map(tofrom : total)
    for (int i = 0; i < n; i++)
      total += values[i];
  }
};

int main() {
  int values[3] = {1, 20, 300};
  Series series;
  series.values = values;
  series.accumulate();
  return series.total != 321;
}
