// Two members behind one pointer share an allocation.
//@ launches: 1
#include <stdio.h>
struct Leaf { int lo, mid, hi; };
struct Fork { struct Leaf *spare, *left, *right; };
int main(void) {
  struct Leaf a = {0, 0, 0}, b = {1, 2, 3}, c = {4, 5, 6};
  struct Fork f = {&a, &b, &c}, *root = &f;
#pragma omp target map(to: root[0:1]) map(tofrom: root->left->mid, root->left->hi, root->right->mid)
  {
    root->left->mid += 5;
    root->left->hi *= 4;
    root->right->mid += 100;
  }
  printf("%d %d %d\n", b.hi, b.mid, c.mid);
  return !(b.hi == 12 && b.mid == 7 && c.mid == 105);
}
//@ [clang 13-19] audit: attach-base
//@ [16] known: host launch * map-types
//@ [16] known: host launch * sizes
//@ [16] known: reference miscomputes
//@ because: clang allocates each member apart, and attaches the pointer to both
