// A reference is mapped as what it refers to: a scalar, an array, a struct or a pointer's section.
//@ launches: 1
struct Pair { int a, b; };

void change(int &out, const int &step, int (&row)[3], Pair &pair, int *&cursor) {
#pragma omp target map(from : out) map(tofrom : cursor[0:2])
  {
    out = step;
    row[2] += step;
    pair.b += step;
    cursor[1] += step;
  }
}

int main() {
  int out = 0, row[3] = {0, 0, 1}, buffer[2] = {0, 3};
  int *cursor = buffer;
  Pair pair{0, 2};
  change(out, 10, row, pair, cursor);
  return out != 10 || row[2] != 11 || pair.b != 12 || buffer[1] != 13;
}
