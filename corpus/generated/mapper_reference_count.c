// A struct with a mapper is not copied while a data region holds it.
//@ only: 22
//@ launches: 1
struct Box { int value; };
#pragma omp declare mapper(struct Box box) map(box)

int main(void) {
  struct Box box = {4};
  int during;
#pragma omp target data map(box)
  {
#pragma omp target map(box)
    box.value = 11;
    during = box.value;
  }
  return during != 4 || box.value != 11;
}
//@ known: reference miscomputes
//@ because: the runtime counts no references for a mapper's first component, and clang makes all others its members
//@ known: host * mapper-1-counted
//@ because: the runtime counts no references for the first component of clang's mappers
//@ [22+ nvptx64] known: run memory stale-host-copy
//@ because: the host reads the old value, to show that nothing was copied back
