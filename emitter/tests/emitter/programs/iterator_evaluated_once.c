// The clauses of a construct with `iterator` are evaluated once, before its body.
int calls;
int counted(int value) { return calls++, value; }

int main(void) {
  int cells[3][4] = {0}, *rows[3] = {cells[0], cells[1], cells[2]}, count = 3, length = 4;
#pragma omp target data map(iterator(i = 0:counted(count)), tofrom : cells[i][0:length])           \
    if(counted(1)) device(counted(0))
  {
    count = length = 1;
    int *last = rows[2];
#pragma omp target
    last[3] = 5;
  }
  if (calls != 3 || cells[2][3] != 5)
    return 1;
#pragma omp target data map(cells)
  {
#pragma omp target update to(iterator(i = 0:3) : cells[i]) if(counted(1))
  }
  return calls != 4;
}
