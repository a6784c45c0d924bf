// Lambdas and a construct use declare-target variable templates, in routines and in a region.
#pragma omp declare target
template <int> int count;
void in_lambda() {
  [&] { count<0> = 14; }();
}
template <> int count<1> = 3;
void in_construct() {
#pragma omp parallel num_threads(2)
#pragma omp single
  count<1> += count<0>;
}
struct Pair {
  int first, second;
};
template <int> Pair pair;
#pragma omp end declare target

int main() {
  int seen;
#pragma omp target map(from : seen)
  {
    in_lambda();
    in_construct();
    [&](auto n) { pair<0>.first = n; }(2);
    pair<0>.second = count<1>;
    seen = pair<0>.first + pair<0>.second;
  }
  return seen != 19;
}
