// `delete` ends the mapping of a struct that has a mapper.
//@ only: 22
//@ launches: 1
struct Pair { int first, second; };
#pragma omp declare mapper(whole : struct Pair pair) map(pair)

int main(void) {
  struct Pair pair = {3, 4};
#pragma omp target enter data map(mapper(whole), to : pair)
  pair.second = 16;
#pragma omp target exit data map(mapper(whole), delete : pair)
#pragma omp target
  pair.first = 11;
  return pair.first != 11 || pair.second != 16;
}
//@ known: reference miscomputes
//@ because: the runtime counts no references for a mapper's first component, so the struct stays mapped
//@ known: host * mapper-1-counted
//@ because: the runtime counts no references for the first component of clang's mappers
