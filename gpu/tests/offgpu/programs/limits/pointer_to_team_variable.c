// The build fails. ptxas allows no shared variable in an initializer.
#pragma omp begin declare target device_type(nohost)
static __attribute__((address_space(3), loader_uninitialized)) int cell;
int *volatile pointer = (int *)&cell;
#pragma omp end declare target
int main(void) {
#pragma omp target
  *pointer = 1;
}
