// Each kind of scalar is captured by value, and then shared with a `parallel` region.
struct Pair { int first, second; };
enum Small : char { three = 3 };

int main(int one, char **) {
  bool flag = one;
  _Complex float z = __builtin_complex(1.0f, 2.0f * one);
  _Complex short whole = 4;
  int Pair::*member = &Pair::second;
  Small small = three;
  _BitInt(7) bits = -5;
  volatile short shaky = 6;
  int base = 7, &reference = base, total = 0;
#pragma omp target teams distribute num_teams(one + 1) thread_limit(one + 63) reduction(+ : total)
  for (int team = 0; team < 2; team++) {
#pragma omp parallel for reduction(+ : total) firstprivate(flag, z)
    for (int i = 0; i < 2; i++)
      total += flag + __imag__ z + __real__ whole + Pair{0, 8}.*member + small + bits + shaky + reference;
  }
  return total != 4 * 26;
}
