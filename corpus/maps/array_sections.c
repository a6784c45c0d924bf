// Sections with omitted bounds, of several dimensions, and a single element.
//@ launches: 2
int main(void) {
  int head[8] = {0}, tail[8] = {0}, one[8] = {0};
#pragma omp target map(head[:3], tail[6:], one[4])
  head[2] = tail[7] = one[4] = 1;

  int cube[4][3][2] = {{{0}}}, grid[3][5] = {{0}}, row = 2;
#pragma omp target map(cube[1:2][:][0:2]) map(from : grid[row][1:3])
  {
    cube[2][2][1] += 5;
    for (int i = 1; i < 4; i++)
      grid[row][i] = i;
  }
  return head[2] + tail[7] + one[4] != 3 || cube[2][2][1] != 5 || grid[2][3] != 3 || grid[2][4];
}

// CONTRACT-DAG: host launch __omp_offloading_D_F_main_l5 sizes = 12, 8, 4{{$}}
// CONTRACT-DAG: host launch __omp_offloading_D_F_main_l9 sizes = 48, 12, 4{{$}}
