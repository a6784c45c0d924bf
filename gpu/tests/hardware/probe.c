// Prints what the first GPU says of its limits, which launches and modules it refuses, and what it
// computes for each line of the file that the argument names. It needs a C compiler and a driver, and
// no part of CUDA's toolkit. Each line of its output is `QUESTION = ANSWER`.
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef uint64_t Word;
typedef int Call(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word);
enum { VALUES = 12, CASES = VALUES * VALUES };

static void *driver;
static int architecture;

static int call(const char *name, const Word *a) {
  return ((Call *)dlsym(driver, name))(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10]);
}
#define TRY(name, ...) call(#name, (Word[11]){__VA_ARGS__})
#define MUST(name, ...)                                                                            \
  if (TRY(name, __VA_ARGS__))                                                                      \
  fputs("probe: " #name " failed\n", stderr), exit(2)

static int attribute(int number) {
  int value;
  MUST(cuDeviceGetAttribute, (Word)&value, number, 0);
  return value;
}

// Gives 0 if the driver refuses the module.
static Word kernel(const char *top, const char *attributes, const char *body) {
  char text[4096];
  Word module, function;
  snprintf(text, sizeof text,
           ".version %s\n.target sm_%d\n.address_size 64\n%s\n.entry k(.param .u64 cells) %s {\n%s\nret;\n}\n",
           architecture > 90 ? "8.8" : "8.0", architecture, top, attributes, body);
  if (TRY(cuModuleLoadDataEx, (Word)&module, (Word)text))
    return 0;
  MUST(cuModuleGetFunction, (Word)&function, module, (Word) "k");
  return function;
}

static int launch(Word function, Word cells, const Word sizes[7]) {
  void *arguments[] = {&cells};
  int status = TRY(cuLaunchKernel, function, sizes[0], sizes[1], sizes[2], sizes[3], sizes[4], sizes[5],
                   sizes[6], 0, (Word)arguments);
  return status ? status : TRY(cuCtxSynchronize, 0);
}

static void print_limits(void) {
  // By CUdevice_attribute: threads, blocks and grids; shared and constant memory; registers.
  static const int attributes[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 39, 81, 82, 97, 106};
  for (size_t i = 0; i < sizeof attributes / sizeof *attributes; i++)
    printf("attribute %d = %d\n", attributes[i], attribute(attributes[i]));
  for (int limit = 0; limit <= 2; limit += 2) {
    Word value;
    MUST(cuCtxGetLimit, (Word)&value, limit);
    printf("default %s = %lu\n", limit ? "heap" : "stack", value);
  }

  // A grid, a block, and the bytes of dynamic shared memory.
  static const Word launches[][7] = {
      {1, 1, 1, 1024, 1, 1}, {1, 1, 1, 1025, 1, 1},     {1, 1, 1, 32, 33, 1},     {1, 1, 1, 1, 1, 64},
      {1, 1, 1, 1, 1, 65},   {1, 65535, 1, 1, 1, 1},    {1, 65536, 1, 1, 1, 1},   {0, 1, 1, 1, 1, 1},
      {1, 1, 1, 64, 1, 1},   {1, 1, 1, 1, 1, 1, 49152}, {1, 1, 1, 1, 1, 1, 49153}};
  static const char *bounds[] = {"", ".maxntid 64", ".reqntid 64"};
  for (size_t b = 0; b < sizeof bounds / sizeof *bounds; b++)
    for (size_t i = 0; i < sizeof launches / sizeof *launches; i++) {
      const Word *s = launches[i];
      printf("launch %lux%lux%lu of %lux%lux%lu with %lu bytes %s = %s\n", s[0], s[1], s[2], s[3], s[4],
             s[5], s[6], bounds[b], launch(kernel("", bounds[b], ""), 0, s) ? "refused" : "runs");
    }

  static const char *variables[][2] = {{"shared", "49152"}, {"shared", "49153"}, {"const", "65536"}, {"const", "65537"}};
  for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
    char top[64], body[256];
    sprintf(top, ".%s .b8 v[%s];", variables[i][0], variables[i][1]);
    sprintf(body, ".reg .b64 a, b; .reg .b32 r; ld.param.u64 a, [cells]; mov.u64 b, v; add.u64 b, b, a;\n"
                  "ld.%s.u8 r, [b]; st.u32 [a], r;", variables[i][0]);
    printf("module with %s = %s\n", top, kernel(top, "", body) ? "loads" : "refused");
  }
}

// Each value serves as a double, and its upper half as a float or an integer.
static const Word values[VALUES] = {
    0, 0x8000000000000000, 0x3ff0000000000000, 0xbf80000000000001, 0x7f80000000000000, 0x7ff0000000000000,
    0xffffffffffffffff, 0x0000000100000021, 0x4004000000000000, 0x402ccccd3fb33333, 0x7f7fffff7fffffff,
    0x0000002000000007};

// The instruction reads operands 1 to 3 of any size, and writes operand 0.
static void print_results(const char *instruction, Word cells) {
  static Word rows[CASES][4];
  char body[2048];
  for (int i = 0; i < CASES; i++) {
    rows[i][1] = values[i / VALUES];
    rows[i][2] = values[i % VALUES];
    rows[i][3] = values[(i * 5 + i / VALUES) % VALUES];
  }
  snprintf(body, sizeof body,
           ".reg .b64 at, d<4>; .reg .b32 own, r<4>; .reg .b16 h<4>; .reg .pred p;\n"
           "ld.param.u64 at, [cells]; mov.u32 own, %%tid.x; mad.wide.u32 at, own, 32, at;\n"
           "ld.u64 d1, [at+8]; ld.u64 d2, [at+16]; ld.u64 d3, [at+24];\n"
           "ld.u32 r1, [at+12]; ld.u32 r2, [at+20]; ld.u32 r3, [at+28];\n"
           "ld.u16 h1, [at+14]; ld.u16 h2, [at+22]; ld.u16 h3, [at+30];\n"
           "mov.b64 d0, 0; mov.b32 r0, 0; mov.b16 h0, 0;\n%s;\n"
           "cvt.u64.u32 d1, r0; or.b64 d0, d0, d1; cvt.u64.u16 d1, h0; or.b64 d0, d0, d1; st.u64 [at], d0;",
           instruction);
  Word function = kernel("", "", body);
  printf("%s =%s", instruction, function ? "" : " refused");
  if (function) {
    MUST(cuMemcpyHtoD_v2, cells, (Word)rows, sizeof rows);
    if (launch(function, cells, (Word[7]){1, 1, 1, CASES, 1, 1}))
      fprintf(stderr, "probe: `%s` failed\n", instruction), exit(2);
    MUST(cuMemcpyDtoH_v2, (Word)rows, cells, sizeof rows);
    for (int i = 0; i < CASES; i++)
      printf(" %lx", rows[i][0]);
  }
  putchar('\n');
}

int main(int count, char **words) {
  char line[256];
  Word context, cells;
  FILE *instructions = count == 2 ? fopen(words[1], "r") : NULL;
  driver = dlopen("libcuda.so.1", RTLD_NOW);
  if (!instructions || !driver)
    return fputs(driver ? "usage: probe INSTRUCTIONS\n" : "probe: NVIDIA's driver is not installed\n", stderr), 2;
  MUST(cuInit, 0);
  MUST(cuDevicePrimaryCtxRetain, (Word)&context, 0);
  MUST(cuCtxSetCurrent, context);
  MUST(cuDeviceGetName, (Word)line, sizeof line, 0);
  architecture = 10 * attribute(75) + attribute(76);
  printf("version = 1\nname = %s\narchitecture = sm_%d\n", line, architecture);
  print_limits();
  MUST(cuMemAlloc_v2, (Word)&cells, 32 * CASES);
  while (fgets(line, sizeof line, instructions)) {
    line[strcspn(line, "#\r\n")] = 0;
    if (*line)
      print_results(line, cells);
  }
}
