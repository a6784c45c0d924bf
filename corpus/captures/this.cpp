// `this` travels by pointer, with the members that the region uses or the whole object.
//@ launches: 2
struct Account {
  int id = 7;
  double balance = 10;
  void deposit(int amount) {
#pragma omp target
    balance += amount;
  }
  void close() {
#pragma omp target map(tofrom : this[0:1])
    id = -id;
  }
};

int main() {
  Account account;
  account.deposit(5);
  account.close();
  return account.balance != 15 || account.id != -7;
}

// CONTRACT-DAG: host fallback __omp_offloading_D_F__ZN7Account7depositEi_l7 parameters = ptr, i64{{$}}
// CONTRACT-DAG: host launch __omp_offloading_D_F__ZN7Account7depositEi_l7 map-types = to+from+param+implicit, param+literal+implicit{{$}}
// CONTRACT-DAG: host launch __omp_offloading_D_F__ZN7Account7depositEi_l7 sizes = 8, 4{{$}}
// CONTRACT-DAG: host launch __omp_offloading_D_F__ZN7Account5closeEv_l11 sizes = 16{{$}}
