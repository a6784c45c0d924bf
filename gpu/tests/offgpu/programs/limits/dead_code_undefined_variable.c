// The link fails. nvlink reports an undefined variable even if only dead code names it.
// `missing` is defined for the host only.
extern int missing;
#pragma omp declare target
int never_called(void) { return missing; }
#pragma omp end declare target
#ifndef __NVPTX__
__asm__(".data\n.globl missing\nmissing: .long 0\n.text");
#endif
int main(void) {
#pragma omp target
  ;
}
