/* One feature, COUNT times, in a job of one member:  features_c FEATURE COUNT
 * features.cc and features.f90 do the same, so that the wrappers' cost shows. */
#include <lull/lull.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { BATCH = 256 };

static lull_client* lull;
static long count;
static long sum;

static void work(const char* queue, int grow) {
  lull_task task;
  while (lull_take(lull, queue, LULL_FOREVER, &task) == LULL_OK) {
    const long n = *(const long*)task.data;
    for (long child = 2 * n; grow && child <= 2 * n + 1 && child <= count; child++) {
      lull_submit(lull, queue, &child, sizeof child, NULL, NULL);
    }
    lull_finish(lull, task.id, &n, sizeof n);
  }
}

static void collect(const char* queue) {
  lull_result result;
  while (lull_collect(lull, queue, LULL_FOREVER, &result) == LULL_OK) {
    sum += *(const long*)result.data;
  }
}

static void farm(const char* queue, long first, long last, int prioritized) {
  for (long n = first; n <= last; n++) {
    const lull_options options = {.priority = prioritized ? (double)(n * 7919 % 1000) : 0};
    lull_submit(lull, queue, &n, sizeof n, &options, NULL);
  }
  work(queue, last < count && first == last);
  collect(queue);
}

static void batches(void) {
  long numbers[BATCH];
  lull_bytes bytes[BATCH];
  lull_task tasks[BATCH];
  lull_id ids[BATCH];
  lull_result results[BATCH];
  size_t given;
  for (long first = 1; first <= count; first += BATCH) {
    for (int i = 0; i < BATCH; i++) {
      numbers[i] = first + i;
      bytes[i] = (lull_bytes){&numbers[i], sizeof(long)};
    }
    lull_submit_many(lull, "q", bytes, BATCH, NULL, NULL);
  }
  while (lull_take_many(lull, "q", LULL_FOREVER, tasks, BATCH, &given) == LULL_OK) {
    for (size_t i = 0; i < given; i++) {
      ids[i] = tasks[i].id;
      numbers[i] = *(const long*)tasks[i].data;
    }
    lull_finish_many(lull, ids, bytes, given);
  }
  while (lull_collect_many(lull, "q", LULL_FOREVER, results, BATCH, &given) == LULL_OK) {
    for (size_t i = 0; i < given; i++) sum += *(const long*)results[i].data;
  }
}

static void rounds(void) {
  for (long first = 1; first <= count; first += 64) {
    char queue[32];
    snprintf(queue, sizeof queue, "round-%ld", first);
    farm(queue, first, first + 63, 0);
  }
}

static void several_queues(void) {
  const char* queues[] = {"mine", "ours", "q"};
  lull_task task;
  for (long n = 1; n <= count; n++) lull_submit(lull, "q", &n, sizeof n, NULL, NULL);
  while (lull_take_any(lull, queues, 3, LULL_FOREVER, &task) == LULL_OK) {
    lull_finish(lull, task.id, task.data, task.size);
  }
  collect("q");
}

static void values(void) {
  double total = 0;
  for (long n = 1; n <= count; n++) {
    lull_value_add(lull, "v", (double)n, NULL);
    lull_value_get(lull, "v", &total);
  }
  sum = (long)total;
}

int main(int argc, char** argv) {
  if (argc != 3 || lull_create(NULL, &lull) != LULL_OK) return 1;
  count = atol(argv[2]);
  struct timespec start;
  struct timespec end;
  clock_gettime(CLOCK_MONOTONIC, &start);
  if (strcmp(argv[1], "flat") == 0) farm("q", 1, count, 0);
  if (strcmp(argv[1], "priorities") == 0) farm("q", 1, count, 1);
  if (strcmp(argv[1], "tree") == 0) farm("q", 1, 1, 0);
  if (strcmp(argv[1], "batches") == 0) batches();
  if (strcmp(argv[1], "rounds") == 0) rounds();
  if (strcmp(argv[1], "queues") == 0) several_queues();
  if (strcmp(argv[1], "values") == 0) values();
  clock_gettime(CLOCK_MONOTONIC, &end);
  printf("ns=%f\n",
         ((double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec)) /
             (double)count);
  return lull_detach(lull) != LULL_OK || sum != count * (count + 1) / 2;
}
