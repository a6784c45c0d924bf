// Array section of a declare-target pointer under requires unified_shared_memory.
//@ [cpu|19+] launches: 1
#pragma omp requires unified_shared_memory
#pragma omp declare target
int *cursor;
#pragma omp end declare target
int main() {
  int buf[4] = {0, 0, 0, 0};
  cursor = buf;
#pragma omp target map(tofrom : cursor[1:2])
  cursor[1] = 5;
  return buf[1] != 5 || cursor != buf;
}
