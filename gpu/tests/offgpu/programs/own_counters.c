// Right result: prints "4 12 6". Each index is a part of the variable that it indexes.
#include <stdio.h>

struct Stack {
  int items[4], top;
};

static int height(struct Stack *stack) { return stack->top; }

int main(void) {
  int results[3];
#pragma omp target parallel num_threads(1) map(from : results)
  {
    struct Stack stack;
    for (stack.top = 0; stack.top < 4; stack.top++)
      stack.items[stack.top] = 1;
    results[0] = height(&stack);

    struct { int value, next; } pool[4];
    for (pool[0].next = 1; pool[0].next < 4; pool[0].next++)
      pool[pool[0].next].value = 4 * pool[0].next;
    results[1] = pool[3].value;

    int links[8] = {0, 0, 0, 5, 0, 0, 6};
    links[3]++;
    results[2] = links[links[3]];
  }
  printf("%d %d %d\n", results[0], results[1], results[2]);
}
