// Not Kokkos, but its regions are as deep in a header.
namespace Kokkos {
template <class Body> void launch(int count, Body body) {
#pragma omp target teams distribute parallel for map(to : body)
  for (int i = 0; i < count; i++)
    body(i);
}

template <class Body> void parallel_for(int count, Body body) { launch(count, body); }
} // namespace Kokkos
