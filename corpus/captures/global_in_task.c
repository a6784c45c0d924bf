// Tasks inside a region use the region's copies of globals and of a static local.
//@ only: 22
//@ launches: 1
int stock = 4, bins[3], step = 1;

int main(void) {
  static int calls = 10;
  int kept = 0;
  stock += 1, step = 2, bins[1] = 7;
#pragma omp target map(stock, calls, kept)
  {
#pragma omp task
    {
      static int own;
      stock *= 3;
#pragma omp task
      calls += ++own;
#pragma omp taskwait
    }
#pragma omp taskloop
    for (int i = 0; i < 3; i++)
      bins[i] += step;
#pragma omp taskwait
    int stock = 1;
#pragma omp task
    stock += 5;
#pragma omp taskwait
    kept = stock;
  }
  return stock != 15 || calls != 11 || bins[1] != 9 || kept != 1;
}
//@ known: reference does not link
//@ known: host fallback *_main_l10 parameters
//@ known: host launch *_main_l10 map-types
//@ known: host launch *_main_l10 sizes
//@ known: device kernel *_main_l10 calls
//@ known: device kernel *_main_l10 parameters
//@ known: device kernel *_main_l10 reaches
//@ known: device variable main.calls presence
//@ known: device variable stock presence
//@ because: clang captures a global in a task only if a clause names it, so the task uses a symbol that the device lacks
//@ [clang] audit: host-only-symbol stock
