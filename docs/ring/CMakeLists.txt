cmake_minimum_required(VERSION 3.20)
project(ring C)
find_package(MPI REQUIRED)

add_executable(ring ring.c)
target_compile_options(ring PRIVATE -fopenmp --offload-arch=sm_70)
target_link_options(ring PRIVATE -fopenmp --offload-arch=sm_70)
target_link_libraries(ring PRIVATE MPI::MPI_C)

enable_testing()
add_test(NAME two_ranks COMMAND ${MPIEXEC_EXECUTABLE} -n 2 $<TARGET_FILE:ring>)
