/* What a launcher's bridge, such as liblull_mpi, needs of the client. Programs do not call these.
 */
#ifndef LULL_BRIDGE_H_
#define LULL_BRIDGE_H_

#include <lull/lull.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Plain bytes, for the bridge to carry from rank 0 to the others. They hold the job's secret. */
typedef struct lull_invitation {
  uint32_t size;
  char bytes[8188];
} lull_invitation;

/* The same for two processes if they are on one node. */
uint64_t lull_bridge_node(void);

/* For rank 0: starts a launch of `ranks` ranks. */
lull_code lull_bridge_launch(const char* job, int ranks, int spans_nodes,
                             lull_invitation* invitation, lull_client** client);

/* For each other rank. */
lull_code lull_bridge_join(const lull_invitation* invitation, int rank, lull_client** client);

typedef struct lull_hooks {
  /* Runs on each error of the client or its clones, until lull_return_errors. */
  void (*on_error)(lull_code code);
  /* Runs when lull_detach is about to free the client. */
  void (*on_detach)(lull_client* client);
} lull_hooks;

void lull_bridge_hook(lull_client* client, const lull_hooks* hooks);

/* Leaves as lull_detach does, but keeps the client, so that a later lull_detach is harmless. An
 * error is treated as by lull_release. */
lull_code lull_bridge_leave(lull_client* client);

/* Sleeps until every rank of the launch has left or died, and calls `progress` now and then. It
 * only saves CPU, so any trouble just makes it return. */
void lull_bridge_outlast(const lull_invitation* invitation, void (*progress)(void));

/* Makes `message` this thread's last error, and returns `code`. */
lull_code lull_bridge_fail(lull_code code, const char* message);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif /* LULL_BRIDGE_H_ */
