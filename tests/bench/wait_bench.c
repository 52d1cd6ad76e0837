// A plain MPI program that measures what waiting costs. It knows nothing of the broker,
// so the same binary serves as the baseline and as the drop-in's input.
//
//   wait_bench request GAP_US COUNT [BYTES]   rank 1 asks, rank 0 serves, GAP_US apart
//   wait_bench farm TASK_US COUNT             rank 0 hands CPU-bound tasks to the other ranks
//   wait_bench stencil STEP_US COUNT          compute, exchange halos, allreduce
//
// Each mode checks its answers and prints one line of key=value pairs.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

enum { TAG_WORK = 1, TAG_STOP = 2 };

static int rank, size;

static double seconds(clockid_t clock) {
  struct timespec t;
  clock_gettime(clock, &t);
  return (double)t.tv_sec + (double)t.tv_nsec * 1e-9;
}

static long sleeps(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_nvcsw;
}

// Uses CPU time, not wall time: a rank that is kept off its core finishes later.
static void compute(long micros) {
  if (micros == 0) return;
  double end = seconds(CLOCK_THREAD_CPUTIME_ID) + (double)micros * 1e-6;
  while (seconds(CLOCK_THREAD_CPUTIME_ID) < end) {
  }
}

static void require(int holds, const char* what) {
  if (holds) return;
  fprintf(stderr, "wait_bench: %s\n", what);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

static int ascending(const void* a, const void* b) {
  double x = *(const double*)a, y = *(const double*)b;
  return (x > y) - (x < y);
}

static void request(long gap_us, int count, int bytes) {
  require(size == 2, "request needs 2 ranks");
  unsigned char* data = calloc((size_t)bytes, 1);
  double cost[2];  // the server's CPU share and wake-ups per second
  if (rank == 0) {
    double wall = MPI_Wtime(), cpu = seconds(CLOCK_PROCESS_CPUTIME_ID);
    long slept = sleeps();
    for (int i = 0; i < count; i++) {
      MPI_Status status;
      MPI_Recv(data, bytes, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
      data[bytes - 1]++;
      MPI_Send(data, bytes, MPI_BYTE, status.MPI_SOURCE, TAG_WORK, MPI_COMM_WORLD);
    }
    wall = MPI_Wtime() - wall;
    cost[0] = 100 * (seconds(CLOCK_PROCESS_CPUTIME_ID) - cpu) / wall;
    cost[1] = (double)(sleeps() - slept) / wall;
    MPI_Send(cost, 2, MPI_DOUBLE, 1, TAG_STOP, MPI_COMM_WORLD);
  } else {
    double* trip = malloc((size_t)count * sizeof *trip);
    for (int i = 0; i < count; i++) {
      // Up to 25% of jitter, so that no polling period can line up with the requests.
      long pause = gap_us + gap_us * (rand() % 256) / 1024;
      if (pause) nanosleep(&(struct timespec){pause / 1000000, pause % 1000000 * 1000}, NULL);
      double start = MPI_Wtime();
      MPI_Send(data, bytes, MPI_BYTE, 0, TAG_WORK, MPI_COMM_WORLD);
      MPI_Recv(data, bytes, MPI_BYTE, 0, TAG_WORK, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      trip[i] = (MPI_Wtime() - start) * 1e6;
      require(data[bytes - 1] == (unsigned char)(i + 1), "wrong reply");
    }
    MPI_Recv(cost, 2, MPI_DOUBLE, 0, TAG_STOP, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    qsort(trip, (size_t)count, sizeof *trip, ascending);
    // Of the middle half, which is finer than the clock's steps.
    double sum = 0;
    const int quarter = count / 4;
    for (int i = quarter; i < count - quarter; i++) sum += trip[i];
    printf(
        "mode=request gap_us=%ld bytes=%d mean_us=%.4f p50_us=%.2f p90_us=%.2f server_cpu_pct=%.2f "
        "server_wakeups_per_s=%.0f\n",
        gap_us, bytes, sum / (count - 2 * quarter), trip[count / 2], trip[count / 10 * 9], cost[0],
        cost[1]);
    free(trip);
  }
  free(data);
}

static void farm_master(int count) {
  long sum = 0, result;
  for (long next = 0, stopped = 0; stopped < size - 1;) {
    MPI_Status status;
    MPI_Recv(&result, 1, MPI_LONG, MPI_ANY_SOURCE, TAG_WORK, MPI_COMM_WORLD, &status);
    sum += result;
    int tag = next < count ? TAG_WORK : TAG_STOP;
    if (tag == TAG_WORK)
      next++;
    else
      stopped++;
    MPI_Send(&next, 1, MPI_LONG, status.MPI_SOURCE, tag, MPI_COMM_WORLD);
  }
  require(sum == (long)count * (count + 1), "wrong sum");
}

static void farm_worker(long task_us) {
  for (long result = 0, task;; result = 2 * task) {
    MPI_Status status;
    MPI_Send(&result, 1, MPI_LONG, 0, TAG_WORK, MPI_COMM_WORLD);
    MPI_Recv(&task, 1, MPI_LONG, 0, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
    if (status.MPI_TAG == TAG_STOP) return;
    compute(task_us);
  }
}

static void stencil(long step_us, int count) {
  int left = (rank + size - 1) % size, right = (rank + 1) % size;
  for (int step = 0; step < count; step++) {
    int mine = rank + step, halo[2], sum;
    MPI_Request requests[4];
    compute(step_us);
    MPI_Irecv(&halo[0], 1, MPI_INT, left, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(&halo[1], 1, MPI_INT, right, 1, MPI_COMM_WORLD, &requests[1]);
    MPI_Isend(&mine, 1, MPI_INT, right, 0, MPI_COMM_WORLD, &requests[2]);
    MPI_Isend(&mine, 1, MPI_INT, left, 1, MPI_COMM_WORLD, &requests[3]);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    MPI_Allreduce(&mine, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    require(halo[0] == left + step && halo[1] == right + step, "wrong halo");
    require(sum == size * (size - 1) / 2 + size * step, "wrong sum");
  }
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  require(argc >= 4 && size >= 2, "usage: mpirun -n 2+ wait_bench request|farm|stencil US COUNT");
  const char* mode = argv[1];
  long micros = atol(argv[2]);
  int count = atoi(argv[3]);

  MPI_Barrier(MPI_COMM_WORLD);
  double start = MPI_Wtime();
  if (strcmp(mode, "request") == 0) {
    request(micros, count, argc > 4 ? atoi(argv[4]) : 8);
  } else {
    if (strcmp(mode, "stencil") == 0)
      stencil(micros, count);
    else if (rank == 0)
      farm_master(count);
    else
      farm_worker(micros);
    double elapsed = MPI_Wtime() - start;
    if (rank == 0)
      printf("mode=%s ranks=%d work_us=%ld seconds=%.3f per_second=%.0f\n", mode, size, micros,
             elapsed, count / elapsed);
  }
  MPI_Finalize();
  return 0;
}
