// A struct that is mapped with one of its members is copied around that member.
//@ launches: 1
struct Record { int first, second, third; };

int main(void) {
  struct Record record = {1, 2, 3};
#pragma omp target map(tofrom : record) map(to : record.second)
  {
    record.first += record.second;
    record.second = 20;
    record.third = 30;
  }
  return record.first != 3 || record.second != 2 || record.third != 30;
}

// CONTRACT: host launch __omp_offloading_D_F_main_l7 sizes = 12, 4, 4, 4{{$}}
