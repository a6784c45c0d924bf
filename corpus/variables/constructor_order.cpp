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

// [16] HOST-DAG: @__omp_offloading_D_F_zulu_l16_ctor = private constant i8 0
// [16] CONTRACT-DAG: host entry __omp_offloading_D_F_zulu_l16_ctor flags = 2{{$}}
// [16] CONTRACT-DAG: host entry __omp_offloading_D_F_zulu_l16_dtor flags = 4{{$}}
// [16] CONTRACT-DAG: host module initializer-order = {{[^,]*}}zulu_l16_ctor, {{[^,]*}}zulu_l16_dtor, {{[^,]*}}F_alpha_l18_ctor, {{[^,]*}}F_alpha_l18_dtor,
// [16] CONTRACT-DAG: device kernel __omp_offloading_D_F_zulu_l16_ctor parameters = none{{$}}
// [18+] HOST-NOT: {{_l[0-9]+_[cd]tor}}
// [18+] CONTRACT-DAG: device constructors 65535 order = {{.*}}zulu{{.*}}alpha
// [18+] DEVICE-DAG: @llvm.global_dtors =
//@ [19+ nvptx64] known: run memory stale-device-copy
//@ because: the kernel reads the old value, to show that the device has a copy of its own
