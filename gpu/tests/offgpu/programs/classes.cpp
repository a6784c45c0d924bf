// Right result: prints "12 6".
#include <cmath>
#include <complex>
#include <cstdio>

struct Shape {
  virtual int area() const { return 0; }
};
struct Square : Shape {
  int side;
  explicit Square(int side) : side(side) {}
  int area() const override { return side * side; }
};

#pragma omp declare target
int scale = 3;
#pragma omp end declare target

int main(int count, char **) {
  int area = 0;
  std::complex<double> sum;
#pragma omp target map(area, sum)
  {
    Shape *shape = new Square(count + 1);
    area = [&] { return scale * shape->area(); }();
    sum = std::complex<double>(1, 1) * std::complex<double>(3, std::sqrt(9.0 * count));
  }
  std::printf("%d %g\n", area, sum.imag());
}
