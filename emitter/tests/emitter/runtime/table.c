// Loads an ABI 16 device module as its runtime would: calls the constructor, region and destructor
// entries of its table, in that order, and prints the variable before and after each.

#include <dlfcn.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

struct Entry {
  void *address;
  const char *name;
  size_t size;
  int flags, data;
};

enum { REGION = 0, CONSTRUCTOR = 2, DESTRUCTOR = 4 };

int main(void) {
  void *module = dlopen("./device.so", RTLD_NOW);
  if (!module)
    return fprintf(stderr, "%s\n", dlerror());
  const struct Entry *const *table = dlsym(module, "table"), *begin = table[0], *end = table[1];
  const int *variable = dlsym(module, "box");
  printf("loaded %d\n", *variable);
  const int kinds[] = {CONSTRUCTOR, REGION, DESTRUCTOR};
  for (int kind = 0; kind < 3; kind++)
    for (const struct Entry *entry = begin; entry < end; entry++) {
      // The runtime finds each symbol by its name.
      if (dlsym(module, entry->name) != entry->address)
        return fprintf(stderr, "%s is not visible\n", entry->name);
      if (entry->size == 0 && entry->flags == kinds[kind]) {
        ((void (*)(void))entry->address)();
        printf("%s %d\n", strrchr(entry->name, '_') + 1, *variable);
      }
    }
  return 0;
}
