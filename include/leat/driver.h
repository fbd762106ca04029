/** Runs a topology with no broker, disk, thread or clock: for tests, and for files.
 *  The tasks are the ones that a node runs. One thread at a time may use a driver. */
#ifndef LEAT_DRIVER_H
#define LEAT_DRIVER_H

#include <leat/record.h>
#include <leat/settings.h>
#include <leat/store.h>
#include <leat/topology.h>

LEAT_BEGIN

typedef struct leat_driver leat_driver;

typedef enum leat_driver_flag {
    /** Commit only at leat_driver_commit() and when an epoch is full, instead of after each record,
     *  so that tables emit as they do on a node. */
    LEAT_DRIVER_BATCH = 1,
    /** Keep no outputs but dead letters, and no changelog, so that memory follows the state. */
    LEAT_DRIVER_STATE_ONLY = 2
} leat_driver_flag;

typedef struct leat_driver_options {
    size_t struct_size;
    int64_t partitions;            /**< Of each source topic. 0: one. */
    int64_t wall_time_ms;          /**< The clock stands still here. 0: 2,000,000,000,000. */
    const leat_settings *settings; /**< Such as `on.bad.record`. NULL: the defaults. */
    uint64_t flags;                /**< Any of leat_driver_flag. */
} leat_driver_options;
#define LEAT_DRIVER(...) LEAT_OPTIONS(leat_driver_options, __VA_ARGS__)

/** `topology` must outlive the driver. */
LEAT_API LEAT_NODISCARD leat_error *
leat_driver_open(leat_topology *topology, const leat_driver_options *options, leat_driver **out);
LEAT_API void leat_driver_close(leat_driver *driver);

/** Processes `record` as input from `topic`, in the partition of its key, and then commits.
 *  The topic may be a global table's.
 *  A bad record is no error unless `on.bad.record` makes it one. */
LEAT_API LEAT_NODISCARD leat_error *leat_driver_send(leat_driver *driver, const char *topic,
                                                     const leat_record *record);

/** Commits every task, and those downstream of it, until nothing is left to do. */
LEAT_API LEAT_NODISCARD leat_error *leat_driver_commit(leat_driver *driver);

/** Takes the oldest committed output to `topic`; false if there is none. `*record` is borrowed
 *  until the next call on the driver. */
LEAT_API bool leat_driver_receive(leat_driver *driver, const char *topic, leat_record *record);

/** The dead-letter topic's name, to receive from. */
LEAT_API const char *leat_driver_dead_letter_topic(const leat_driver *driver);

/** A committed value, borrowed until the next call on the driver; null if the key is absent.
 *  A windowed row's key is that of leat_window_key_encode(). A bare one is a LEAT_ERR_ARGUMENT, if
 *  it is too short to have a window or the store has rows for it. */
LEAT_API LEAT_NODISCARD leat_error *leat_driver_get(leat_driver *driver, const char *store,
                                                    leat_bytes key, leat_bytes *value);

/** An error ends the scan, which returns it. */
typedef leat_error *leat_entry_visitor(const leat_entry *entry, void *user);

/** Commits, and visits the entries of all partitions in key order. Of the driver's calls, `visit`
 *  may make leat_driver_get() and leat_driver_receive(). */
LEAT_API LEAT_NODISCARD leat_error *leat_driver_scan(leat_driver *driver, const char *store,
                                                     leat_entry_visitor *visit, void *user);

/** It takes effect with the next commit: what has expired is gone, timers of the wall clock run,
 * and so does `idle.timeout.ms`. */
LEAT_API void leat_driver_set_wall_time_ms(leat_driver *driver, int64_t wall_time_ms);

/** Walks every store once, as a node does in the background, and commits: expired entries are
 *  reported and removed, and compactors run. A driver archives nothing. */
LEAT_API LEAT_NODISCARD leat_error *leat_driver_apply_policies(leat_driver *driver);

/** Commits, ends the round of every two-phase sink though its time has not come, and publishes it.
 *  Only this call returns the error of a `publish`, and the next one tries again. */
LEAT_API LEAT_NODISCARD leat_error *leat_driver_publish(leat_driver *driver);

/** Commits, throws every task away, and restores it from its changelog. Writers that hold records
 *  end their rounds first.
 *  `topology` is another build to go on as, or NULL. It has the same topics and sub-topologies, and
 *  outlives the driver too. If its builders need settings, finish it with those first. */
LEAT_API LEAT_NODISCARD leat_error *leat_driver_restart(leat_driver *driver,
                                                        leat_topology *topology);

LEAT_END
#endif
