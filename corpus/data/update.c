// `target update` moves just what it names: a section, or a struct's member.
//@ launches: 1
struct Pair { int a, b; };

int main(void) {
  int row[4] = {0, 0, 0, 0};
  struct Pair pair = {0, 0};
#pragma omp target data map(to : row, pair)
  {
    row[0] = row[1] = pair.a = 5;
#pragma omp target update to(row[1:1], pair.a)
#pragma omp target
    row[2] = row[3] = pair.b = row[0] + row[1] + pair.a;
#pragma omp target update from(present : row[2:1]) from(pair.b)
  }
  return row[2] != 10 || row[3] != 0 || pair.b != 10;
}

// CONTRACT-DAG: host data main/update/2 map-types = from+present,
//@ [19+ nvptx64] known: run memory stale-device-copy
//@ because: the kernel reads what the update leaves out, to show that it was not copied
//@ [22+ nvptx64] known: run memory unread-result
//@ because: the host reads the old value, to show that nothing was copied back
