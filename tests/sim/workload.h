/** The application under test, its input, and what its results must be.
 *
 *      left ──┬─► tally (store "tallies") ─► repartition ─► total (store "totals") ─► results
 *      right ─┘        ├─► dead letters
 *                      └─► store "notes" ─► expired
 *
 *  A tally or total folds its records into a digest that depends on their order. A note is a key's
 *  last record; it may be deleted, expire, and be compacted. Any of them may be archived. In some
 *  runs the results also go to the two-phase sink of depot.h, or to the table of lake.h. */
#ifndef LEAT_SIM_WORKLOAD_H
#define LEAT_SIM_WORKLOAD_H

#include "depot.h"
#include "lake.h"
#include "state/state.h"

#define APPLICATION "sim"
#define RECORDS_MOST 4096
#define DISORDER_MS 500 /* How far the input is out of time order. */

/** A store entry. */
typedef struct fold {
    uint64_t count;
    uint64_t digest;
} fold;

/** Chooses the sizes, and makes the input topics. */
void workload_open(int32_t partitions, depot_options depot, lake_options lake,
                   int64_t erase_deadline_ms);
void workload_close(void);
leat_topology *workload_topology(void);

/** Writes a burst of input, now and then in a transaction that commits or aborts. */
void workload_produce(void);

/** Checks that no committed result or dead letter is doubled or wrong. True once none is missing
 *  either, and they have been found equal to those of a sequential run. */
bool workload_check_results(void);

/** How many results that last found. */
size_t workload_result_count(void);

/** Whether a record with this id has been written, and should lead to a result. */
bool workload_has_result(uint64_t id);
int64_t workload_time_ms(uint64_t id);

typedef struct workload_key {
    const char *store;
    char text[24];
    int32_t partition;
    size_t index;
} workload_key;

size_t workload_key_count(void);
workload_key workload_key_at(size_t index);

/** Checks that a tally counts exactly the input before the offsets that it was read at. */
void workload_check_reading(const workload_key *key, const leat__reading *reading);

/** Whether it is the entry that the latest workload_check_results() arrived at. */
bool workload_is_final(const workload_key *key, const leat__reading *reading);

#endif
