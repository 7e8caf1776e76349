// Changes the project through the 32-bit system calls that x86-64 also takes.
#define _GNU_SOURCE
#include <string.h>
#include <sys/mman.h>

enum { CREAT = 8, UNLINK = 10, MKDIR = 39, TRUNCATE = 92 };

static void call(long number, const char *name, long argument) {
  char *low = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);
  strcpy(low, name);
  __asm__ volatile("int $0x80" : "+a"(number) : "b"(low), "c"(argument) : "memory", "r8", "r9", "r10", "r11");
}

int main(void) {
  call(CREAT, "new.txt", 0644);
  call(MKDIR, "new", 0755);
  call(UNLINK, "deleted.txt", 0);
  call(TRUNCATE, "emptied.txt", 0);
}
