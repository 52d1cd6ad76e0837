/* Lull's C API. Link with `pkg-config --libs lull`; MPI programs include <lull/mpi.h>.
 * A program that has its own Protobuf must be built against the same one as Lull.
 *
 * A job is one user's private space in the broker. Its members put tasks in queues, take them and
 * collect the results, and sleep while they wait. Queues and values need no creating. Their names,
 * and a job's, are 1 to 255 bytes of printable UTF-8.
 *
 * A client is one member, for one thread at a time. Once a process has used Lull, its forked
 * children cannot, until they exec; lull_detach does nothing there.
 *
 * Every call returns LULL_OK, LULL_FINISHED, LULL_TIMEOUT or an error, which lull_error() explains.
 * A bad argument is refused at once and changes nothing. Calls that do not wait for the broker can
 * also be refused later. That ends the membership, and each following call returns the refusal.
 *
 * Bytes that Lull hands out are aligned for any type and followed by a zero byte. */
#ifndef LULL_LULL_H_
#define LULL_LULL_H_

#include <float.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef enum lull_code {
  LULL_OK = 0,
  LULL_FINISHED = 1,     /* not an error: the queue has ended, or no result is outstanding */
  LULL_TIMEOUT = 2,      /* not an error: the time ran out */
  LULL_INVALID = 3,      /* a bad argument */
  LULL_TOO_LARGE = 4,    /* a task or result is over the broker's limit */
  LULL_NO_BROKER = 5,    /* the broker cannot be reached */
  LULL_NO_JOB = 6,       /* the user has no such job */
  LULL_BUSY = 7,         /* another launch owns the job */
  LULL_CLOSED = 8,       /* the queue takes no more tasks from this member */
  LULL_STALLED = 9,      /* every member waits for what none can supply */
  LULL_DIED = 10,        /* a member died, and the queue may lack its tasks */
  LULL_CHANGED = 11,     /* a resumed job submitted other bytes than before */
  LULL_LIMIT = 12,       /* the user is at one of the broker's limits */
  LULL_STORAGE = 13,     /* the journal cannot be read or written */
  LULL_UNSUPPORTED = 14, /* Lull cannot do this here */
  LULL_SYSTEM = 15       /* the operating system refused a resource */
} lull_code;

typedef enum lull_outcome {
  LULL_DONE = 0,
  LULL_FAILED = 1,   /* the result's data is the reason, as text */
  LULL_CANCELLED = 2 /* the queue was stopped first */
} lull_outcome;

typedef struct lull_client lull_client;
typedef uint64_t lull_id;

/* For `seconds`. Zero looks without waiting. If the broker is frozen, dead or out of reach, a timed
 * wait ends about a second late. */
#define LULL_FOREVER DBL_MAX

/* For lull_options.parent: the member acts for itself, at once, though it holds a task. */
#define LULL_NO_PARENT ((lull_id)-1)

/* All zero, or a null pointer, gives the defaults. Later versions may add fields, so set it with an
 * initializer, which makes the others zero. */
typedef struct lull_options {
  double priority; /* higher is taken first; equal ones in order of arrival */
  lull_id parent;  /* zero: the task that the member holds, if any; holding several, name one */
} lull_options;

/* The calls that take options are inline, and tell the library how large a program knows them to
 * be. So it runs with a later library, and with an earlier one unless it sets a field which that
 * lacks.
 */
#ifndef LULL_WITH_OPTIONS
#define LULL_WITH_OPTIONS static __inline__
#define LULL_OPTIONS_SIZE sizeof(lull_options)
#endif

typedef struct lull_bytes {
  const void* data;
  size_t size;
} lull_bytes;

typedef struct lull_task {
  lull_id id;
  const void* data; /* lives until the task is finished or failed */
  size_t size;
  int attempt; /* from 1 */
  int queue;   /* its position in the list given to lull_take_any, else 0 */
} lull_task;

typedef struct lull_result {
  lull_id id;
  lull_id parent; /* zero unless the task was a child */
  size_t index;   /* from 0, in the member's order of submission; a descendant has its root's */
  lull_outcome outcome;
  const void* data; /* lives until this client's next collect, call or map that gives one */
  size_t size;
} lull_result;

/* Joining and leaving.
 *
 * The broker is at $LULL_SOCKET. Without that it is the user's systemd service, the system's, or
 * else a private one, which is started and leaves when it is no longer needed. */

/* Launches a job whose only rank is the caller. A null `job` leaves it unnamed. */
lull_code lull_create(const char* job, lull_client** client);

/* Joins an existing named job as a guest. A guest keeps open only the queues it has submitted to.
 */
lull_code lull_connect(const char* job, lull_client** client);

/* Makes a further member, for another thread. It has its own tasks and results, counts for the end
 * of a queue like any other, and must be detached. */
lull_code lull_clone(lull_client* client, lull_client** clone);

/* Returns once the broker has stored all that this client sent. */
lull_code lull_sync(lull_client* client);

/* Syncs, leaves and frees the client, whatever it returns. Tasks that it holds go back. A process
 * that exits without this syncs, but counts as dead. The last rank to leave gets LULL_INVALID if
 * one never collected its results in a queue, and collected from another that nobody has used. */
lull_code lull_detach(lull_client* client);

/* The same for a destructor, which can return no error. One that no call has given the program is
 * printed, and if the process would exit with 0, it exits with the error's number. So it does after
 * such an error in MPI_Finalize or at exit. */
void lull_release(lull_client* client);

/* Submitting. None of these waits for the broker, unless it is several megabytes behind. */

/* Copies `data` into a new task. `options` and `id` may be null.
 *
 * While the member holds a task, the new one is that task's child: it enters the queue when the
 * parent is finished, or never, and its result goes where the parent's does. */
LULL_WITH_OPTIONS lull_code lull_submit(lull_client* client, const char* queue, const void* data,
                                        size_t size, const lull_options* options, lull_id* id);

/* Submits all of `tasks` or none. `ids` is null or has room for `count`. */
LULL_WITH_OPTIONS lull_code lull_submit_many(lull_client* client, const char* queue,
                                             const lull_bytes* tasks, size_t count,
                                             const lull_options* options, lull_id* ids);

/* Promises that this member will submit no more to `queue`, children apart, and then syncs. */
lull_code lull_close(lull_client* client, const char* queue);

/* Queues. The settings hold for this launch. */

/* Ends the queue now. Its unfinished tasks, and any that come later, end as LULL_CANCELLED, late
 * answers are dropped, and every taker gets LULL_FINISHED. Does not wait for the broker.
 *
 * The caller may still finish the tasks that it holds. They are cancelled if it first takes or
 * collects from that queue, or lets 10 seconds pass. If it had finished none of them, a result is
 * then refused with LULL_CLOSED. */
lull_code lull_stop(lull_client* client, const char* queue);

/* A task fails once this many workers have died holding it: 1 to 100, and 3 by default. */
lull_code lull_set_attempts(lull_client* client, const char* queue, int attempts);

/* While `keep` is nonzero and a rank is present, the queue does not end by itself. This is for a
 * server whose callers come and go. */
lull_code lull_keep_open(lull_client* client, const char* queue, int keep);

/* Working. */

/* Sleeps until a task is ready. It is this member's until it is finished or failed, or the member
 * leaves or dies.
 *
 * Gives LULL_FINISHED once nothing waits in the queue, no running task could add to it, and every
 * member has closed it, has left, or is itself in a take with LULL_FOREVER. */
lull_code lull_take(lull_client* client, const char* queue, double seconds, lull_task* task);

/* Takes from 1 to `most` tasks: as many as are ready, up to about a megabyte. */
lull_code lull_take_many(lull_client* client, const char* queue, double seconds, lull_task* tasks,
                         size_t most, size_t* count);

/* Takes from the first of up to 1024 queues that has a task. Gives LULL_FINISHED once all have
 * ended. */
lull_code lull_take_any(lull_client* client, const char* const* queues, size_t count,
                        double seconds, lull_task* task);

/* Ends a task with a copy of `data` as its result. Does not wait for the broker. */
lull_code lull_finish(lull_client* client, lull_id id, const void* data, size_t size);

/* Finishes all of `ids` or none. */
lull_code lull_finish_many(lull_client* client, const lull_id* ids, const lull_bytes* results,
                           size_t count);

/* Ends a task as LULL_FAILED, without its children. It is not tried again in this launch. */
lull_code lull_fail(lull_client* client, lull_id id, const char* why);

/* Results. */

/* Sleeps until one of this member's tasks in `queue` has ended. Gives LULL_FINISHED when none is
 * outstanding. */
lull_code lull_collect(lull_client* client, const char* queue, double seconds, lull_result* result);

/* Collects from 1 to `most` results. */
lull_code lull_collect_many(lull_client* client, const char* queue, double seconds,
                            lull_result* results, size_t most, size_t* count);

/* Request and reply: submits a task that is neither stored nor retried, and sleeps until it has
 * ended. On LULL_TIMEOUT it is withdrawn, unless the broker was out of reach and had its answer. If
 * its server fails it or dies, the call returns LULL_OK and the outcome is LULL_FAILED. */
lull_code lull_call(lull_client* client, const char* queue, const void* data, size_t size,
                    double seconds, lull_result* result);

/* Submits `tasks`, sleeps until others have ended them all, and gives their results in the same
 * order. No other result of this member may be due in `queue`. */
lull_code lull_map(lull_client* client, const char* queue, const lull_bytes* tasks, size_t count,
                   lull_result* results);

typedef enum lull_awaited { LULL_TASKS = 0, LULL_RESULTS = 1 } lull_awaited;

/* Gives a descriptor for poll. It is readable when `queue` has a task or has ended, or when it has
 * a result for this member. Then take or collect with 0 seconds, which may still time out. Never
 * read or close it; it lives as long as the client. A member in poll is not in a take, so it must
 * close the queue for that to end. */
lull_code lull_descriptor(lull_client* client, const char* queue, lull_awaited awaited, int* fd);

/* Values: numbers that the job shares.
 *
 * A change does not wait for the broker. A value that was never set takes the operand. Like a
 * child, a change made while the member holds a task takes effect when that task is finished, or
 * never; of `options` only the parent counts. */

LULL_WITH_OPTIONS lull_code lull_value_set(lull_client* client, const char* name, double value,
                                           const lull_options* options);
LULL_WITH_OPTIONS lull_code lull_value_add(lull_client* client, const char* name, double value,
                                           const lull_options* options);
LULL_WITH_OPTIONS lull_code lull_value_min(lull_client* client, const char* name, double value,
                                           const lull_options* options);
LULL_WITH_OPTIONS lull_code lull_value_max(lull_client* client, const char* name, double value,
                                           const lull_options* options);

/* Asks the broker. Leaves `*value` as it is if the value was never set. */
lull_code lull_value_get(lull_client* client, const char* name, double* value);

/* Errors. */

/* The message of this thread's last error. It lives until the next. */
const char* lull_error(void);

/* Makes a client from lull_mpi_attach return its errors, where it would abort the MPI job. */
lull_code lull_return_errors(lull_client* client);

/* What the calls that take options are made of. */

typedef enum lull_change {
  LULL_CHANGE_SET = 0,
  LULL_CHANGE_ADD = 1,
  LULL_CHANGE_MIN = 2,
  LULL_CHANGE_MAX = 3
} lull_change;

lull_code lull_submit_sized(lull_client* client, const char* queue, const lull_bytes* tasks,
                            size_t count, const lull_options* options, size_t options_size,
                            lull_id* ids);
lull_code lull_value_change_sized(lull_client* client, lull_change kind, const char* name,
                                  double value, const lull_options* options, size_t options_size);

/* NOLINTBEGIN(misc-definitions-in-headers) */
LULL_WITH_OPTIONS lull_code lull_submit(lull_client* client, const char* queue, const void* data,
                                        size_t size, const lull_options* options, lull_id* id) {
  const lull_bytes task = {data, size};
  return lull_submit_sized(client, queue, &task, 1, options, LULL_OPTIONS_SIZE, id);
}
LULL_WITH_OPTIONS lull_code lull_submit_many(lull_client* client, const char* queue,
                                             const lull_bytes* tasks, size_t count,
                                             const lull_options* options, lull_id* ids) {
  return lull_submit_sized(client, queue, tasks, count, options, LULL_OPTIONS_SIZE, ids);
}
LULL_WITH_OPTIONS lull_code lull_value_set(lull_client* client, const char* name, double value,
                                           const lull_options* options) {
  return lull_value_change_sized(client, LULL_CHANGE_SET, name, value, options, LULL_OPTIONS_SIZE);
}
LULL_WITH_OPTIONS lull_code lull_value_add(lull_client* client, const char* name, double value,
                                           const lull_options* options) {
  return lull_value_change_sized(client, LULL_CHANGE_ADD, name, value, options, LULL_OPTIONS_SIZE);
}
LULL_WITH_OPTIONS lull_code lull_value_min(lull_client* client, const char* name, double value,
                                           const lull_options* options) {
  return lull_value_change_sized(client, LULL_CHANGE_MIN, name, value, options, LULL_OPTIONS_SIZE);
}
LULL_WITH_OPTIONS lull_code lull_value_max(lull_client* client, const char* name, double value,
                                           const lull_options* options) {
  return lull_value_change_sized(client, LULL_CHANGE_MAX, name, value, options, LULL_OPTIONS_SIZE);
}
/* NOLINTEND(misc-definitions-in-headers) */

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif /* LULL_LULL_H_ */
