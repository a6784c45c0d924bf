// Generated from seed 100005 of the profile parallel. Cause: for, guided schedule, if(parallel), local around a construct, local on the device, parallel, schedule, separate parallel, separate worksharing, sequential code beside a construct.
#pragma omp declare target
int zero;
#pragma omp end declare target
int main() {
  int v125 = 1;
#pragma omp target
  {
#pragma omp parallel if(parallel : (zero + 0) > 0)
    {
      int v118 = 0;
#pragma omp for schedule(guided)
      for (int i248 = 0; i248 < 3; i248 += 1) {}
    }
    v125 = 3;
  }
}
//@ devices: nvptx64
//@ launches: 1
