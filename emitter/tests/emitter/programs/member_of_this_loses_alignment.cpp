// A region uses one member of an aligned object, which lies 8 bytes into it.
struct Body {
  alignas(16) double mass = 1;
  double path[5] = {1, 2, 3, 4, 5};

  void named() {
#pragma omp target map(path)
    for (int i = 1; i < 5; i++)
      path[i] *= 2;
  }

  void implied() {
#pragma omp target
    for (int i = 1; i < 5; i++)
      path[i] += 1;
  }
};

int main() {
  Body body;
  body.named();
  body.implied();
  return body.path[4] != 11;
}
