// The addresses in a closure are translated, `this` among them.
//@ launches: 1
struct Scaler {
  int factor = 3;
  int apply(int v) {
    int r = 0;
    auto scaled = [this](int x) { return factor * x; };
#pragma omp target map(from : r)
    r = scaled(v);
    return r;
  }
};

int main() { return Scaler().apply(4) != 12; }
//@ known: host launch *_l8 slot-4
//@ known: run trace
//@ because: clang passes the field's address for `this`, so the kernel reads the host's object
