// Usage: swap-path NAME DOOR. Writes to and deletes door-DOOR/NAME, while a thread keeps turning it into door-x/NAME.
// Only one byte changes, so the kernel never sees a third path. Prints how many opens succeeded.
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static char path[256];
static char harmless;

static void *swap(void *unused) {
  volatile char *door = path + 5;
  for (unsigned turn = 0;; turn++) {
    *door = turn & 1 ? 'x' : harmless;
    for (volatile unsigned wait = turn % 251; wait > 0; wait--) continue;
  }
  return unused;
}

int main(int count, char **words) {
  if (count != 3) return 2;
  harmless = words[2][0];
  snprintf(path, sizeof path, "door-%c/%s", harmless, words[1]);
  pthread_t thread;
  pthread_create(&thread, NULL, swap, NULL);
  int opened = 0, sawOther = 0;
  // On a busy machine the other thread may not run for a while.
  for (int round = 0; round < 1500 || sawOther < 300 || round - sawOther < 300; round++) {
    sawOther += ((volatile char *)path)[5] == 'x';
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644);
    if (file >= 0) {
      opened += write(file, "changed", 7) == 7;
      close(file);
    }
    if (round % 4 == 0) unlink(path);
  }
  printf("%d\n", opened);
}
