// Of the `requires` clauses here, none changes how variables are reached.
//@ launches: 1
#pragma omp requires unified_address, dynamic_allocators
#pragma omp requires atomic_default_mem_order(seq_cst)
int hits = 1;
#pragma omp declare target to(hits)

int main(void) {
#pragma omp target
#pragma omp atomic
  hits += 2;
#pragma omp target update from(hits)
  return hits != 3;
}

// CONTRACT-DAG: host entry hits size = 4{{$}}
// HOST-NOT: _decl_tgt_ref_ptr
