// Orphaned constructs name references to shared variables in each clause that needs a shared one.
void work(const int &step, int &last, int (&bins)[2], int &parts) {
#pragma omp for firstprivate(step) lastprivate(last) reduction(+ : bins)
  for (int i = 0; i < 40; i++)
    bins[i % 2] += step, last = i;
#pragma omp sections reduction(+ : parts)
  {
    parts += 1;
#pragma omp section
    parts += 2;
  }
}

int main() {
  int step = 3, last = 0, bins[2] = {}, parts = 0;
#pragma omp target parallel num_threads(8) map(last, bins, parts)
  work(step, last, bins, parts);
  return last != 39 || bins[1] != 60 || parts != 3;
}
