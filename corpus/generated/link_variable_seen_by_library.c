// A shared library sees the declaration of the program's `link` variable, and does not use it.
//@ only: 22
//@ shared-unit: link_variable_seen_by_library.c -DLIBRARY
//@ launches: 1
extern int linked;
#pragma omp declare target link(linked)

#ifndef LIBRARY
int linked = 1;

int main(void) {
#pragma omp target map(linked)
  linked = 9;
  return linked != 9;
}
#endif
//@ known: reference miscomputes
//@ because: the library's entry and the program's name one pointer on the host, so the runtime sets it only in the library's image
