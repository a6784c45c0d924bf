// File-static declare-target variable under requires unified_shared_memory.
//@ [cpu|19+] launches: 1
#pragma omp requires unified_shared_memory
#pragma omp declare target
static int level = 1;
int peek() { return level; }
#pragma omp end declare target
int main() {
  int r = 0;
  level = 4;
#pragma omp target map(from : r)
  r = peek();
  return r != 4;
}

// CONTRACT-DAG: host entry _ZL5level_F_decl_tgt_ref_ptr flags = 0{{$}}
