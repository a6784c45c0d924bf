// Each of these lambdas has a region, and no function around it.
#define ADD(value, by) [](auto v) { _Pragma("omp target map(v)") v += by; return v; }(value)
namespace first {
static const auto add = [](int v) {
#pragma omp target map(v)
  v += 1;
  return v;
};
}
namespace second {
inline constexpr auto
    add =
        [](auto v) {
#pragma omp target map(v)
          v += __LINE__;
          return v;
        };
}
auto at_start = ADD(1, 100);

int main() { return first::add(second::add(at_start)) != 117 || second::add(0.5) != 15.5; }
