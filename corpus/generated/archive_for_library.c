// A shared library calls a member of an archive, which also has device code.
//@ only: 22
//@ archive-unit: archive_for_library.c -DARCHIVE
//@ shared-unit: archive_for_library.c -DLIBRARY
//@ launches: 1
int read_on_device(void), relay(void), helper(void);

#if defined(ARCHIVE)
int base = 3;
#pragma omp declare target(base)

int helper(void) { return 1; }

int read_on_device(void) {
  int seen;
#pragma omp target map(from : seen)
  seen = base;
  return seen;
}
#elif defined(LIBRARY)
int relay(void) { return helper(); }
#else
int main(void) { return read_on_device() + relay() != 4; }
#endif
//@ [x86_64] known: reference does not link
//@ [x86_64] known: candidate does not link
//@ because: LLVM's linker wrapper gives the host's archive and library to the device's link too, which then takes the host's member
