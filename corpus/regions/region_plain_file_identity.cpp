// One plain region; compile it from a copy, from stdin or with -save-temps to expose inode-based kernel names.
//@ launches: 1
int main() {
  int r = 0;
#pragma omp target map(from : r)
  r = 2;
  return r != 2;
}
