// Regions in a template, a static function and a member each get a kernel and a worker.
//@ offemit-flags: --kernels master-worker
//@ devices: nvptx64 nvptx
template <class T> T in_template(T v) {
#pragma omp target map(tofrom : v)
  v += 1;
  return v;
}

static int in_static(short v) {
  int r = 0;
#pragma omp target map(from : r)
  r = v + 2;
  return r;
}

struct Cell {
  int value = 0;
  int in_member() {
#pragma omp target
    value += 4;
    return value;
  }
};

int all() { return in_template(0) + in_static(0) + Cell().in_member(); }

// DEVICE-DAG: define internal void @[[TEMPLATE:__omp_offloading_D_F__Z11in_templateIiET_S0__l5]]_worker()
// DEVICE-DAG: define internal void @[[STATIC:__omp_offloading_D_F__ZL9in_statics_l12]]_worker()
// DEVICE-DAG: define internal void @[[MEMBER:__omp_offloading_D_F__ZN4Cell9in_memberEv_l20]]_worker()
// DEVICE-DAG: define {{.*}}void @[[MEMBER]]({{.*}}ptr {{[^,]*}}%this{{[^,]*}})
// DEVICE-DAG: call void @[[TEMPLATE]]_worker()
// DEVICE-DAG: call void @[[STATIC]]_worker()
// DEVICE-DAG: call void @[[MEMBER]]_worker()
// DEVICE-DAG: !{ptr @[[TEMPLATE]], !"kernel", i32 1}
// DEVICE-DAG: !{ptr @[[STATIC]], !"kernel", i32 1}
// DEVICE-DAG: !{ptr @[[MEMBER]], !"kernel", i32 1}
