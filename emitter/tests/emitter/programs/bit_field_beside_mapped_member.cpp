// A region uses a bit-field of `*this`, and a clause maps another member.
struct Counter {
  int step = 3, unused[40] = {};
  unsigned count : 7;
  void add() {
#pragma omp target map(to : step)
    count += step++;
  }
};

int main() {
  Counter counter;
  counter.count = 1;
  counter.add();
  return counter.count != 4 || counter.step != 3;
}
