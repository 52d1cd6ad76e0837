/* Lets one rank hold back until others are really asleep. If they spin, it aborts the job. */
#ifndef ASLEEP_H_
#define ASLEEP_H_

#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int is_asleep(int pid) {
  char text[512];
  snprintf(text, sizeof text, "/proc/%d/stat", pid);
  FILE* file = fopen(text, "r");
  if (!file) return 1;
  const int asleep = fgets(text, sizeof text, file) && strrchr(text, ')')[2] == 'S';
  fclose(file);
  return asleep;
}

static inline void await_sleep(int pid, const char* where) {
  for (int looks = 0, in_a_row = 0; in_a_row < 10; looks++) {
    usleep(500);
    in_a_row = is_asleep(pid) ? in_a_row + 1 : 0;
    if (looks < 20000) continue;
    fprintf(stderr, "a rank spins in %s\n", where);
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
}

#endif
