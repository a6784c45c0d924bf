// Constructors run on the device in the order of definition, each once. ABI 16 has an entry for
// each constructor and destructor, named after the variable's unmangled name.
//@ launches: 1
//@ tags: valgrind
#pragma omp declare target
int trail = 0;
struct Step {
  int digit;
  Step(int d) : digit(d) { trail = trail * 10 + d; }
  ~Step() { trail -= digit; }
};
struct Guard {
  int armed = 1;
  ~Guard() { armed = 0; }
};
Step zulu(1);
namespace inner {
Step alpha(2);
}
Guard guard;
#pragma omp end declare target

int main() {
  int seen = 0;
  trail = 0;
#pragma omp target map(from : seen)
  seen = trail + guard.armed * 100;
  return seen != 112;
}
