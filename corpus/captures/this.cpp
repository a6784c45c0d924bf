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
