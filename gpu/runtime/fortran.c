// What ordinary kernels need of flang's own runtime, which Debian does not build for a GPU.

#include "state.h"

typedef struct {
  int64_t lower_bound, extent, byte_stride;
} Dimension;

// `CFI_cdesc_t`, as flang lays it out.
typedef struct {
  char *start;
  size_t element_size;
  int32_t version;
  uint8_t rank;
  int8_t type;
  uint8_t attribute, extra;
  Dimension dimensions[];
} Array;

enum { ALLOCATABLE = 2 };
enum { FIRST_INTEGER = 1, LAST_INTEGER = 11, FLOAT = 27, DOUBLE = 28, CHARACTER = 40, DERIVED = 42 };

static int64_t element_count(const Array *array) {
  int64_t count = 1;
  for (int axis = 0; axis < array->rank; axis++)
    count *= array->dimensions[axis].extent;
  return count;
}

// A scalar stands for all elements.
static void *element(const Array *array, int64_t index) {
  char *address = array->start;
  for (int axis = 0; axis < array->rank; axis++) {
    const Dimension *dimension = &array->dimensions[axis];
    bool is_last = axis + 1 == array->rank;
    address += (is_last ? index : index % dimension->extent) * dimension->byte_stride;
    index = is_last ? 0 : index / dimension->extent;
  }
  return address;
}

static bool is_true(const Array *mask, int64_t index) { return !mask || *(char *)element(mask, index); }

// Allocation and assignment

void _FortranAAllocatableSetBounds(Array *array, int axis, int64_t lower, int64_t upper) {
  array->dimensions[axis].lower_bound = upper < lower ? 1 : lower;
  array->dimensions[axis].extent = upper < lower ? 0 : upper - lower + 1;
}

static void allocate(Array *array) {
  // A derived type may have components to initialize, to copy deeply or to free.
  REQUIRE(array->type != DERIVED);
  int64_t size = array->element_size;
  for (int axis = 0; axis < array->rank; axis++) {
    array->dimensions[axis].byte_stride = size;
    size *= array->dimensions[axis].extent;
  }
  array->start = malloc(size ? size : 1);
}

int _FortranAAllocatableAllocate(Array *array, int64_t *stream, bool has_status, const Array *message,
                                 const char *file, int line) {
  enum { NO_MEMORY = 19, IS_ALLOCATED = 12 };
  int status = array->start ? IS_ALLOCATED : 0;
  if (!status) {
    allocate(array);
    status = array->start ? 0 : NO_MEMORY;
  }
  if (status && !has_status)
    stop(status == IS_ALLOCATED ? "`allocate` of an array that is allocated" : "`allocate` has failed");
  return status;
}

int _FortranAAllocatableDeallocate(Array *array, bool has_status, const Array *message, const char *file,
                                   int line) {
  enum { IS_NOT_ALLOCATED = 11 };
  if (!array->start && !has_status)
    stop("`deallocate` of an array that is not allocated");
  int status = array->start ? 0 : IS_NOT_ALLOCATED;
  free(array->start);
  array->start = NULL;
  return status;
}

// Shorter text is padded with blanks.
static void copy_element(char *to, size_t to_size, const char *from, size_t from_size) {
  if (to_size == from_size && to_size == 8 && ((uintptr_t)to | (uintptr_t)from) % 8 == 0)
    *(uint64_t *)to = *(const uint64_t *)from;
  else if (to_size == from_size && to_size == 4 && ((uintptr_t)to | (uintptr_t)from) % 4 == 0)
    *(uint32_t *)to = *(const uint32_t *)from;
  else
    for (size_t index = 0; index < to_size; index++)
      to[index] = index < from_size ? from[index] : ' ';
}

static bool may_overlap(const Array *one, const Array *other) {
  uintptr_t low[2], high[2];
  for (int side = 0; side < 2; side++) {
    const Array *array = side ? other : one;
    low[side] = (uintptr_t)array->start;
    high[side] = low[side] + array->element_size;
    for (int axis = 0; axis < array->rank; axis++) {
      int64_t reach = (array->dimensions[axis].extent - 1) * array->dimensions[axis].byte_stride;
      *(reach < 0 ? &low[side] : &high[side]) += reach;
    }
  }
  return low[0] < high[1] && low[1] < high[0];
}

static void assign(Array *to, const Array *from, bool keeps_length) {
  REQUIRE(to->type != DERIVED);
  bool fits = to->start && (keeps_length || to->element_size == from->element_size);
  for (int axis = 0; fits && axis < from->rank; axis++)
    fits = to->dimensions[axis].extent == from->dimensions[axis].extent;
  char *old = NULL;
  if (!fits && to->attribute == ALLOCATABLE) {
    old = to->start;
    to->element_size = keeps_length ? to->element_size : from->element_size;
    for (int axis = 0; axis < from->rank; axis++)
      to->dimensions[axis] = from->dimensions[axis];
    allocate(to);
  }
  int64_t count = element_count(to);
  if (from->rank > 0 && count != element_count(from))
    stop("the two sides of an assignment have different numbers of elements");
  size_t size = from->element_size;
  char *saved = count > 0 && may_overlap(to, from) ? malloc(count * size + 1) : NULL;
  for (int64_t index = 0; saved && index < count; index++)
    copy_element(saved + index * size, size, element(from, index), size);
  for (int64_t index = 0; index < count; index++)
    copy_element(element(to, index), to->element_size, saved ? saved + index * size : element(from, index), size);
  // Even the call would keep teams from running at the same time.
  if (saved)
    free(saved);
  if (old)
    free(old);
}

#define ASSIGN(name, keeps_length)                                                                 \
  void _FortranA##name(Array *to, const Array *from, const char *file, int line) {                 \
    assign(to, from, keeps_length);                                                                \
  }

ASSIGN(Assign, false)
ASSIGN(AssignSimple, false)
ASSIGN(AssignTemporary, false)
ASSIGN(AssignExplicitLengthCharacter, true)
ASSIGN(ShallowCopyDirect, false)

// These make an argument contiguous.
void _FortranACopyInAssign(Array *copy, const Array *array, const char *file, int line) {
  *copy = *array;
  copy->start = NULL;
  copy->attribute = ALLOCATABLE;
  assign(copy, array, false);
}

void _FortranACopyOutAssign(Array *array, Array *copy, const char *file, int line) {
  if (array)
    assign(array, copy, true);
  free(copy->start);
}

bool _FortranAIsContiguous(const Array *array) {
  int64_t size = array->element_size;
  bool adjoins = true;
  for (int axis = 0; axis < array->rank; axis++) {
    adjoins &= array->dimensions[axis].byte_stride == size || array->dimensions[axis].extent == 1;
    size *= array->dimensions[axis].extent;
  }
  return adjoins || size == 0;
}

// Intrinsics whose result is a scalar

#define REDUCTION(name, T, start, step)                                                            \
  T _FortranA##name(const Array *array, const char *file, int line, int axis, const Array *mask) { \
    T result = start;                                                                              \
    bool is_first = true;                                                                          \
    for (int64_t index = 0, count = element_count(array); index < count; index++)                  \
      if (is_true(mask, index)) {                                                                  \
        T value = *(T *)element(array, index);                                                     \
        result = is_first ? value : (step);                                                        \
        is_first = false;                                                                          \
      }                                                                                            \
    return result;                                                                                 \
  }

// A NaN is the result only if all elements are.
#define REDUCTIONS(kind, T, least, most)                                                           \
  REDUCTION(Sum##kind, T, 0, result + value)                                                       \
  REDUCTION(Product##kind, T, 1, result * value)                                                   \
  REDUCTION(Maxval##kind, T, least, value > result || result != result ? value : result)           \
  REDUCTION(Minval##kind, T, most, value < result || result != result ? value : result)            \
                                                                                                   \
  T _FortranADotProduct##kind(const Array *one, const Array *other, const char *file, int line) {  \
    REQUIRE(one->type == other->type);                                                             \
    T result = 0;                                                                                  \
    for (int64_t index = 0, count = element_count(one); index < count; index++)                    \
      result += *(T *)element(one, index) * *(T *)element(other, index);                           \
    return result;                                                                                 \
  }

REDUCTIONS(Integer4, int32_t, INT32_MIN, INT32_MAX)
REDUCTIONS(Integer8, int64_t, INT64_MIN, INT64_MAX)
REDUCTIONS(Real4, float, -__builtin_inff(), __builtin_inff())
REDUCTIONS(Real8, double, -__builtin_inf(), __builtin_inf())

int64_t _FortranACount(const Array *mask, const char *file, int line, int axis) {
  int64_t result = 0;
  for (int64_t index = 0, count = element_count(mask); index < count; index++)
    result += is_true(mask, index);
  return result;
}

bool _FortranAAny(const Array *mask, const char *file, int line, int axis) {
  return _FortranACount(mask, file, line, axis) > 0;
}

bool _FortranAAll(const Array *mask, const char *file, int line, int axis) {
  return _FortranACount(mask, file, line, axis) == element_count(mask);
}

// Long division, in which each subtraction is exact.
static double remainder_of(double dividend, double divisor) {
  if (divisor == 0)
    stop("`mod` or `modulo` has the divisor 0");
  double rest = __builtin_fabs(dividend), size = __builtin_fabs(divisor), part = size;
  if (!__builtin_isfinite(dividend) || divisor != divisor)
    return __builtin_nan("");
  while (part <= rest / 2)
    part *= 2;
  for (; rest >= size; part /= 2)
    rest -= rest >= part ? part : 0;
  return __builtin_copysign(rest, dividend);
}

#define REMAINDERS(kind, T)                                                                        \
  T _FortranAMod##kind(T dividend, T divisor, const char *file, int line) {                        \
    return remainder_of(dividend, divisor);                                                        \
  }                                                                                                \
  T _FortranAModulo##kind(T dividend, T divisor, const char *file, int line) {                     \
    T rest = remainder_of(dividend, divisor);                                                      \
    return rest != 0 && (rest < 0) != (divisor < 0) ? rest + divisor : rest;                       \
  }

REMAINDERS(Real4, float)
REMAINDERS(Real8, double)

// A GPU cannot end the program, so these end the kernel, and the program fails.

void _FortranAStopStatement(int code, bool is_error, bool is_quiet) {
  stop(is_error ? "the kernel executes `error stop`" : "the kernel executes `stop`");
}

void _FortranAStopStatementText(const char *text, size_t length, bool is_error, bool is_quiet) {
  _FortranAStopStatement(0, is_error, is_quiet);
}

void _FortranAReportFatalUserError(const char *message, const char *file, int line) { stop(message); }
void _FortranAAbort(void) { stop("the kernel calls `abort`"); }

// `print *`. A line is collected for one call of printf, so that threads do not mix their items. As in
// the compiler's own list output, each item has a blank before it, unless it is text after text.

enum { MOST_ITEMS = 16, MOST_TEXT = 256, LONGEST_CONVERSION = 16 };

typedef struct {
  uint64_t values[MOST_ITEMS];
  char format[MOST_TEXT + MOST_ITEMS * LONGEST_CONVERSION];
  int value_count, length;
  bool follows_text;
} Line;

static void add_format(Line *line, const char *text) {
  while ((line->format[line->length] = *text++))
    line->length++;
}

static void print_part(Line *line) {
  vprintf(line->format, (char *)line->values);
  line->value_count = line->length = line->format[0] = 0;
}

static bool add_item(Line *line, const char *conversion, uint64_t value) {
  if (line->value_count == MOST_ITEMS)
    print_part(line);
  add_format(line, conversion);
  line->values[line->value_count++] = value;
  line->follows_text = false;
  return true;
}

Line *_FortranAioBeginExternalListOutput(int unit, const char *file, int source_line) {
  enum { STANDARD_OUTPUT = 6 };
  REQUIRE(unit == STANDARD_OUTPUT);
  Line *line = malloc(sizeof(Line));
  line->value_count = line->length = line->follows_text = 0;
  return line;
}

int _FortranAioEndIoStatement(Line *line) {
  add_format(line, "\n");
  print_part(line);
  free(line);
  return 0;
}

bool _FortranAioOutputInteger64(Line *line, int64_t value) { return add_item(line, " %lld", value); }
bool _FortranAioOutputInteger32(Line *line, int32_t value) { return add_item(line, " %lld", value); }
bool _FortranAioOutputInteger16(Line *line, int16_t value) { return add_item(line, " %lld", value); }
bool _FortranAioOutputInteger8(Line *line, int8_t value) { return add_item(line, " %lld", value); }
bool _FortranAioOutputLogical(Line *line, bool value) { return add_item(line, " %s", (uintptr_t)(value ? "T" : "F")); }

INLINE uint64_t bits_of(double value) { return __builtin_bit_cast(uint64_t, value); }

bool _FortranAioOutputReal32(Line *line, float value) { return add_item(line, " %.9g", bits_of(value)); }
bool _FortranAioOutputReal64(Line *line, double value) { return add_item(line, " %.17g", bits_of(value)); }

bool _FortranAioOutputComplex32(Line *line, float real, float imaginary) {
  return add_item(line, " (%.9g,", bits_of(real)) && add_item(line, "%.9g)", bits_of(imaginary));
}

bool _FortranAioOutputComplex64(Line *line, double real, double imaginary) {
  return add_item(line, " (%.17g,", bits_of(real)) && add_item(line, "%.17g)", bits_of(imaginary));
}

// The text has no zero at its end, and may be gone when the line is printed.
bool _FortranAioOutputAscii(Line *line, const char *text, size_t length) {
  add_format(line, line->follows_text ? "" : " ");
  for (size_t index = 0; index < length; index++) {
    if (line->length >= MOST_TEXT)
      print_part(line);
    add_format(line, (const char[]){text[index], text[index] == '%' ? '%' : 0, 0});
  }
  return line->follows_text = true;
}

bool _FortranAioOutputDescriptor(Line *line, const Array *array) {
  size_t size = array->element_size;
  bool is_integer = array->type >= FIRST_INTEGER && array->type <= LAST_INTEGER && (size == 4 || size == 8);
  REQUIRE(is_integer || array->type == FLOAT || array->type == DOUBLE || array->type == CHARACTER);
  for (int64_t index = 0, count = element_count(array); index < count; index++) {
    void *value = element(array, index);
    if (is_integer)
      _FortranAioOutputInteger64(line, size == 4 ? *(int32_t *)value : *(int64_t *)value);
    else if (array->type == CHARACTER)
      _FortranAioOutputAscii(line, value, size);
    else if (array->type == FLOAT)
      _FortranAioOutputReal32(line, *(float *)value);
    else
      _FortranAioOutputReal64(line, *(double *)value);
  }
  return true;
}
