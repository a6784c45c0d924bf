// `if(1)` and a run-time condition are ordinary entries. A `to` map shows which side ran the body.
//@ launches: 2
static int side(int offload) {
  int touched = 0, ran = 0;
#pragma omp target if(offload) map(to : touched) map(from : ran)
  ran = touched = 1;
  return ran + touched;
}

int main(void) {
  int r = 0;
#pragma omp target if(1) map(from : r)
  r = 5;
  return r != 5 || side(1) != 1 || side(0) != 2;
}

// CONTRACT-DAG: host entry __omp_offloading_D_F_side_l5 size = 0{{$}}
// CONTRACT-DAG: host fallback __omp_offloading_D_F_side_l5 called = yes
// CONTRACT-DAG: host entry __omp_offloading_D_F_main_l12 size = 0{{$}}
//@ [22+ nvptx64] known: run memory unread-result
//@ because: the host reads the old value, to show that nothing was copied back
