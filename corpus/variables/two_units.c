// A variable that is only declared here has no record: the unit that defines it has one.
//@ unit: Inputs/shared_total.c
//@ launches: 1
#pragma omp declare target
extern int total;
int add(int v);
#pragma omp end declare target

int main(void) {
#pragma omp target
  total += add(5) > 0;
#pragma omp target update from(total)
  return total != 36;
}

// HOST-NOT: entry.total
// [13-16] CONTRACT-DAG: host row total operands = 1, "total", 0{{$}}
// [18+] CONTRACT-NOT: host row total
// [unit2] CONTRACT-DAG: host entry total size = 4{{$}}
// [unit2] CONTRACT-DAG: device variable total initializer = 30{{$}}
