// Link-clause variables, external and file-static, mapped on demand and read through a function.
//@ launches: 1
//@ tags: valgrind
int pub[4] = {1, 2, 3, 4};
static int priv = 1;
#pragma omp declare target link(pub, priv)
int sum() { return pub[2] + priv; }
int main() {
  int r = 0;
  pub[2] = 10; priv = 5;
#pragma omp target map(to : pub, priv) map(from : r)
  r = sum();
  return r != 15;
}

// CONTRACT-DAG: host entry pub_decl_tgt_ref_ptr flags = 1{{$}}
// CONTRACT-DAG: host entry _ZL4priv_F_decl_tgt_ref_ptr flags = 1{{$}}
// CONTRACT-DAG: host variable _ZL4priv_F_decl_tgt_ref_ptr initializer = @_ZL4priv{{$}}
// CONTRACT-DAG: device variable pub_decl_tgt_ref_ptr initializer = null{{$}}
// CONTRACT-DAG: device variable pub_decl_tgt_ref_ptr linkage = weak
// DEVICE-NOT: {{@pub =|entry.pub}}
