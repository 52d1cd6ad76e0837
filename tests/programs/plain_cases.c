/* Plain MPI programs in particular situations, one for each argument. */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "asleep.h"

static int rank;
static int size;
static int first_pid; /* rank 0's */

/* Rank 1 finalizes at once. The others take turns with a master in MPI_Waitany. */
static void early_worker(void) {
  enum { REQUESTS = 20 };
  int served[3] = {0};
  int numbers[3];
  MPI_Request requests[3];
  for (int i = 0; i < REQUESTS && rank > 1; i++) {
    if (rank == 2) await_sleep(first_pid, "Waitany");
    MPI_Sendrecv_replace(&i, 1, MPI_INT, 0, 0, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  if (rank != 0) return;
  for (int w = 0; w < 3; w++) {
    MPI_Irecv(&numbers[w], 1, MPI_INT, w + 1, 0, MPI_COMM_WORLD, &requests[w]);
  }
  for (int i = 0, w; i < 2 * REQUESTS; i++) {
    MPI_Waitany(3, requests, &w, MPI_STATUS_IGNORE);
    MPI_Send(&numbers[w], 1, MPI_INT, w + 1, 0, MPI_COMM_WORLD);
    if (++served[w] < REQUESTS) {
      MPI_Irecv(&numbers[w], 1, MPI_INT, w + 1, 0, MPI_COMM_WORLD, &requests[w]);
    }
  }
  MPI_Cancel(&requests[0]);
  MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
  printf("served %d %d %d\n", served[0], served[1], served[2]);
}

/* Sloppy, but it runs on most MPIs: the root leaves its broadcast before the other has entered. */
static void run_ahead(void) {
  int value = rank + 1;
  int sum = 0;
  if (rank == 1) MPI_Recv(&sum, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Bcast(&value, 1, MPI_INT, 0, MPI_COMM_WORLD);
  MPI_Reduce(&value, &sum, 1, MPI_INT, MPI_SUM, 1, MPI_COMM_WORLD);
  if (rank == 0) MPI_Send(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
  if (rank == 1) printf("sum %d\n", sum);
}

static void survivors(void) {
  if (rank == 2) raise(SIGKILL);
  if (rank == 1) await_sleep(first_pid, "Recv");
  int value = rank;
  MPI_Sendrecv_replace(&value, 1, MPI_INT, 1 - rank, 0, 1 - rank, 0, MPI_COMM_WORLD,
                       MPI_STATUS_IGNORE);
}

/* The child sleeps in a broadcast, and the parent in a receive. */
static void spawn(char** argv) {
  MPI_Comm other;
  MPI_Comm_get_parent(&other);
  const int is_child = other != MPI_COMM_NULL;
  if (!is_child) {
    MPI_Comm_spawn(argv[0], argv + 1, 1, MPI_INFO_NULL, 0, MPI_COMM_SELF, &other,
                   MPI_ERRCODES_IGNORE);
  }
  int pid = getpid();
  MPI_Sendrecv_replace(&pid, 1, MPI_INT, 0, 0, 0, 0, other, MPI_STATUS_IGNORE);
  if (!is_child) await_sleep(pid, "a spawned process");
  int value = is_child ? 0 : 6;
  MPI_Bcast(&value, 1, MPI_INT, is_child ? 0 : MPI_ROOT, other);
  if (is_child) {
    await_sleep(pid, "its parent");
    value *= 7;
    MPI_Send(&value, 1, MPI_INT, 0, 0, other);
  } else {
    MPI_Recv(&value, 1, MPI_INT, 0, 0, other, MPI_STATUS_IGNORE);
    printf("answer %d\n", value);
  }
  MPI_Comm_disconnect(&other);
}

/* Rank 1 counts in the memory of rank 0, which is asleep. */
static void passive_target(void) {
  long* counter;
  MPI_Win window;
  MPI_Alloc_mem(64, MPI_INFO_NULL, &counter);
  *counter = 0;
  MPI_Win_create(counter, 64, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  if (rank == 1) await_sleep(first_pid, "Win_free");
  long before = 0;
  for (long i = 0, one = 1; i < 1000 && rank == 1; i++) {
    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
    MPI_Fetch_and_op(&one, &before, MPI_LONG, 0, 0, MPI_SUM, window);
    MPI_Win_unlock(0, window);
  }
  MPI_Win_free(&window);
  if (rank == 0) printf("counted %ld\n", *counter);
}

/* Accesses by request reach a sleeping target at once. */
static void request_access(void) {
  long memory[8] = {42};
  MPI_Win window;
  MPI_Win_create(memory, sizeof memory, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  MPI_Win_lock_all(0, window);
  for (long i = 0, got = 0; i < 20 && rank == 1; i++) {
    await_sleep(first_pid, "Barrier");
    MPI_Request request;
    MPI_Rget_accumulate(&i, 1, MPI_LONG, &got, 1, MPI_LONG, 0, 0, 1, MPI_LONG, MPI_SUM, window,
                        &request);
    for (int done = 0; !done;) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    if (i == 19) printf("got %ld\n", got);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Win_unlock_all(window);
  MPI_Win_free(&window);
}

static long naps(void) {
  struct rusage usage;
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_nvcsw;
}

/* An accumulate may take a round trip for each element. Its target comes once rank 0 sleeps. */
static void late_target(void) {
  enum { COUNT = 1000 };
  static int mine[COUNT];
  int* memory;
  MPI_Win window;
  MPI_Alloc_mem(sizeof mine, MPI_INFO_NULL, &memory);
  MPI_Win_create(memory, sizeof mine, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 1) await_sleep(first_pid, "an access");
  if (rank == 0) {
    const long before = naps();
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window);
    MPI_Accumulate(mine, COUNT, MPI_INT, 1, 0, COUNT, MPI_INT, MPI_SUM, window);
    MPI_Win_unlock(1, window);
    puts(naps() - before < COUNT / 2 ? "few naps" : "a nap for each element");
  }
  MPI_Win_free(&window);
}

static void* send_to_rank_1(void* unused) {
  MPI_Ssend(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
  return unused;
}

/* One thread of rank 0 sleeps in a send, and must not hold up the other's calls. If each had to
 * wait for the end of a nap, they would take a quarter of an hour. */
static void busy_thread(void) {
  enum { CALLS = 1000 };
  if (rank == 1) {
    MPI_Recv(NULL, 0, MPI_INT, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return;
  }
  pthread_t sender;
  pthread_create(&sender, NULL, send_to_rank_1, NULL);
  usleep(100000);
  for (int i = 0, in; i < CALLS; i++) {
    MPI_Sendrecv(&i, 1, MPI_INT, 0, 2, &in, 1, MPI_INT, 0, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  puts("not held up");
  MPI_Send(NULL, 0, MPI_INT, 1, 1, MPI_COMM_WORLD);
  pthread_join(sender, NULL);
}

/* Intel MPI reports no error if the message was there first, so it is sent after the receive. */
static void truncate_receives(void) {
  enum { COUNT = 100000 };
  static int data[COUNT];
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) usleep(300000), MPI_Send(data, COUNT, MPI_INT, 1, 0, MPI_COMM_WORLD);
  if (rank == 0) return;
  int code = MPI_Recv(data, COUNT - 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Error_class(code, &code);
  printf("error class %d\n", code);
}

static int pids[2];

static void add_once_other_sleeps(void* in, void* out, int* count, MPI_Datatype* type) {
  if (rank == 0 && *type == MPI_INT) await_sleep(pids[1], "a collective that all have entered");
  for (int i = 0; i < *count; i++) ((int*)out)[i] += ((int*)in)[i];
}

/* Rank 1 needs rank 0 to get through the program's own reduction. */
static void slow_reduction(void) {
  enum { COUNT = 1 << 16 };
  static int in[COUNT];
  static int out[COUNT];
  MPI_Op add;
  in[0] = getpid();
  MPI_Allgather(in, 1, MPI_INT, pids, 1, MPI_INT, MPI_COMM_WORLD);
  MPI_Op_create(add_once_other_sleeps, 1, &add);
  MPI_Allreduce(in, out, COUNT, MPI_INT, add, MPI_COMM_WORLD);
  if (rank == 0) puts("reduced");
}

static int errors;
static void count_error(MPI_Comm* comm, int* code, ...) {
  errors += *comm == MPI_COMM_WORLD && *code != 0;
}

static void error_handler(void) {
  MPI_Errhandler handler;
  MPI_Comm_create_errhandler(count_error, &handler);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
  MPI_Recv(NULL, 0, MPI_INT, 99, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  printf("%d error\n", errors);
}

int main(int argc, char** argv) {
  int given;
  const int threads = strcmp(argv[1], "error_handler") == 0 || strcmp(argv[1], "busy_thread") == 0;
  MPI_Init_thread(&argc, &argv, threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &given);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  first_pid = getpid();
  MPI_Bcast(&first_pid, 1, MPI_INT, 0, MPI_COMM_WORLD);
  const char* name = argv[1];
  if (strcmp(name, "early_worker") == 0) early_worker();
  if (strcmp(name, "run_ahead") == 0) run_ahead();
  if (strcmp(name, "survivors") == 0) survivors();
  if (strcmp(name, "spawn") == 0) spawn(argv);
  if (strcmp(name, "late_target") == 0) late_target();
  if (strcmp(name, "busy_thread") == 0) busy_thread();
  if (strcmp(name, "slow_reduction") == 0) slow_reduction();
  if (strcmp(name, "truncate") == 0) truncate_receives();
  if (strcmp(name, "passive_target") == 0) passive_target();
  if (strcmp(name, "request_access") == 0) request_access();
  if (strcmp(name, "error_handler") == 0) error_handler();
  if (strcmp(name, "child") == 0 && system("echo child | tr c C") != 0) return 1;
  if (strcmp(name, "hold") == 0) {
    printf("pid %d\n", getpid());
    fflush(stdout);
    if (rank == 0) getchar();
    MPI_Bcast(&first_pid, 1, MPI_INT, 0, MPI_COMM_WORLD);
  }
  MPI_Finalize();
  if (strcmp(name, "survivors") == 0) puts("survived");
  return 0;
}
