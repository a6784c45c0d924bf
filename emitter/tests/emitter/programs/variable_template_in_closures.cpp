// A device routine uses a declare-target variable template in a lambda and in a construct.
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
#pragma omp end declare target

int main() {
  int seen;
#pragma omp target map(from : seen)
  {
    in_lambda();
    in_construct();
    seen = count<1>;
  }
  return seen != 17 || count<0> != 0;
}
