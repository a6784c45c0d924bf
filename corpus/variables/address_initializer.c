// An initializer that holds addresses refers to the device's own variables and functions.
//@ launches: 1
#pragma omp declare target
int cell = 4;
int *cursor = &cell;
static int triple(int v) { return 3 * v; }
int (*operation)(int) = triple;
const char *word = "abc";
#pragma omp end declare target

int main(void) {
  int r = 0;
  cell = 0;
#pragma omp target map(from : r)
  r = operation(*cursor) + word[1];
  return r != 12 + 'b';
}

// CONTRACT-DAG: device variable cursor initializer = @cell{{$}}
// CONTRACT-DAG: device variable operation initializer = @triple{{$}}
//@ [19+ nvptx64] known: run memory stale-device-copy
//@ because: the kernel reads the old value, to show that the device has a copy of its own
