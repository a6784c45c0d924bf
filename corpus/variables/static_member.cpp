// Static data members and variables in namespaces are found by name, so they are never hidden.
//@ launches: 1
#pragma omp declare target
namespace config {
int depth = 1;
}
struct Registry {
  static int size;
};
int Registry::size = 2;
template <class T> struct Pool {
  static T spare;
};
template <class T> T Pool<T>::spare = 3;
template struct Pool<long>;
#pragma omp end declare target

int main() {
  config::depth = 10;
  Registry::size = 20;
#pragma omp target update to(config::depth, Registry::size)
#pragma omp target
  Pool<long>::spare += config::depth + Registry::size;
#pragma omp target update from(Pool<long>::spare)
  return Pool<long>::spare != 33;
}

// CONTRACT-DAG: host entry _ZN8Registry4sizeE size = 4{{$}}
// CONTRACT-DAG: host entry _ZN4PoolIlE5spareE size = 8{{$}}
// [14+] CONTRACT-DAG: device variable _ZN6config5depthE visibility = protected
// [14+] CONTRACT-DAG: device variable _ZN8Registry4sizeE visibility = protected
// [14+] CONTRACT-DAG: device variable _ZN4PoolIlE5spareE visibility = protected
// CONTRACT-DAG: device variable _ZN4PoolIlE5spareE linkage = weak_odr
