// Only for a CPU, since a GPU cannot read the host's vtable.
// The device finds each member of a virtual base through the mapped object's vtable pointer.
struct Root { int root = 1; };
struct Row { int *cells; };
#pragma omp declare mapper(Row row) map(row, row.cells[0:2])
struct Base : virtual Root { int base = 1, cells[4] = {1, 2, 3, 4}; };
struct Padding { virtual ~Padding() {} long bytes[3] = {}; };
struct Middle : virtual Base { int middle = 0; };
struct Object : Padding, Middle {
  int own = 2;
  int twice() { return 2 * own; }
  void step(int from) {
#pragma omp target map(base)
    base += 1;
#pragma omp target
    base += twice() + root;
#pragma omp target map(to : own)
    base += own++;
#pragma omp target map(own, this->base, cells[from:2])
    base += own + cells[from];
#pragma omp target enter data map(to : root)
#pragma omp target map(root)
    root += 10;
#pragma omp target exit data map(from : root)
  }
};
struct Derived : Object { long more[5] = {}; };
struct Holder { Row row; };
struct Table : virtual Holder {};

template <class T> bool is_right(int one) {
  T object, *pointer = &object;
  object.step(one);
#pragma omp target map(object.base)
  object.base += 100;
#pragma omp target map(pointer->base, pointer->root)
  pointer->base += pointer->root;
#pragma omp target map(object)
  object.base += 1000;
  return object.base == 1124 && object.own == 2;
}

int main(int one, char **) {
  int cells[2] = {5, 6}, *host = cells, is_mapped = 0;
  long address = (long)host;
  Table table;
  table.row.cells = cells;
#pragma omp target map(table, is_mapped)
  is_mapped = (long)table.row.cells != address && table.row.cells[1]++ == 6;
  return !(is_right<Object>(one) && is_right<Derived>(one) && is_mapped && cells[1] == 7);
}
