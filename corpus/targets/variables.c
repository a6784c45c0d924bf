// Sizes, address spaces and reference pointers follow the target.
//@ devices: amdgcn nvptx ppc64le
#pragma omp declare target
long word = 1;
void *handles[3];
static int internal = 2;
#pragma omp end declare target
int linked[5];
#pragma omp declare target link(linked)

void use(void) {
#pragma omp target map(linked)
  word += linked[4] + internal++ + !handles[0];
}
