#include <iostream>
#include <vector>
int main() {
  std::vector<int> v(10, 1);
  int *p = v.data();
#pragma omp target teams distribute parallel for map(p[0 : 10])
  for (int i = 0; i < 10; i++)
    p[i] += i;
  std::cout << v[9] << "\n";
}
