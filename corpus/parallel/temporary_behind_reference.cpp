// The threads of a `parallel` reach temporaries, and an object whose method is in another unit.
//@ only: 22
//@ unit: temporary_behind_reference.cpp -DLIBRARY
//@ launches: 1
#pragma omp declare target
struct Filler {
  int value;
  void fill(int *cells);
};
void add(int *cells, const int &amount);
#pragma omp end declare target

#ifdef LIBRARY
void Filler::fill(int *cells) {
#pragma omp parallel for
  for (int i = 0; i < 64; i++)
    cells[i] = value;
}

void add(int *cells, const int &amount) {
#pragma omp parallel for
  for (int i = 0; i < 64; i++)
    cells[i] += amount;
}
#else
struct View { const int &number; };

int main(int one, char **) {
  int cells[64];
#pragma omp target map(from : cells)
  {
    Filler filler{one};
    filler.fill(cells);
    add(cells, one + 1);
    View view{one + 3};
    int tmp[1] = {8}, *pointer = tmp;
#pragma omp parallel for
    for (int i = 0; i < 64; i++)
      cells[i] += view.number + *pointer;
  }
  return cells[0] != 15 || cells[63] != 15;
}
#endif
//@ [gpu] known: reference faults foreign-stack
//@ because: clang globalizes neither a temporary nor the object of a method
