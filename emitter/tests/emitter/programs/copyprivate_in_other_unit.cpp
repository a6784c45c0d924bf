// A function of another unit broadcasts an object, an array and a pointer to a local with `copyprivate`.
extern "C" int omp_get_num_threads();
#pragma omp declare target
int broadcast();
#pragma omp end declare target

#ifdef LIBRARY
struct Doubling {
  int value = 0;
  void operator=(const Doubling &other) { value = 2 * other.value; }
};

int broadcast() {
  Doubling object;
  int pair[2] = {}, own = 0, *chosen = nullptr, is_sender = 0;
#pragma omp single copyprivate(object, pair, chosen)
  {
    object.value = 10;
    pair[1] = 3;
    own = 4;
    chosen = &own;
    is_sender = 1;
  }
  int sum = object.value * (1 + is_sender) + pair[1] + *chosen;
#pragma omp barrier
  return sum;
}
#else
int main() {
  int right = 0, threads = 0;
#pragma omp target parallel num_threads(64) map(right, threads)
  {
    int value = broadcast();
#pragma omp atomic
    right += value == 27;
#pragma omp masked
    threads = omp_get_num_threads();
  }
  return right != threads || threads < 2;
}
#endif
