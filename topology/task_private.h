/** The inside of a task.
 *
 *      merge.c ─► units.c ─► context.c ─► outputs.c ─► epochs.c
 *                    └─► bad_records.c
 *
 *  Work comes in units: an input record, an expired entry, a batch of timers, or a record that a
 *  `flush` forwards. A unit runs depth first through the steps. Its first failure stays in
 *  `access.error`, which makes every later forward and store call do nothing; when the unit returns
 *  it is undone to its mark. A part of a unit may be undone on its own, but then keeps the steps'
 *  times, so one saved value is enough for each. */
#ifndef LEAT_TOPOLOGY_TASK_PRIVATE_H
#define LEAT_TOPOLOGY_TASK_PRIVATE_H

#include "base/hints.h"
#include "state/review.h"
#include "topology/layout_private.h"
#include "topology/levers.h"
#include "topology/pack.h"
#include "topology/task.h"

#define LEAT__TRACE(task, field, value)                                                            \
    atomic_store_explicit(&(task)->trace->field, value, memory_order_relaxed)

typedef struct leat__step leat__step;

/** The steps that read one output. */
typedef struct leat__port {
    leat__step **steps;
    size_t count;
} leat__port;

/** A node, as one task runs it. */
struct leat__step {
    leat_handler *process;
    void *user;
    const char *label;
    uint64_t records; /**< That it has been given in the open epoch. */
    /** The stream time of a processor with a name. Otherwise INT64_MAX, which no record moves. */
    int64_t time_ms;
    int64_t quiet_until_ms; /**< Up to this stream time nothing of the step is due. */
    bool owns_time;
    bool sorts_changes; /**< What it flushes can reach a step that may find a record late. */
    bool busy;          /**< By leat_set_busy(). */
    struct leat__alarms *alarms; /**< NULL if it has neither timers nor schedules. */
    int64_t longest_wait_ms;     /**< From a record's time to a stream-time timer that it set. */
    leat__port *ports;           /**< Never fewer than one. */
    size_t port_count;
    const leat__node *node;
    int64_t saved_time_ms; /**< From before the unit `saved_unit`. */
    uint64_t saved_unit;
    leat_store **stores; /**< As the processor lists them. */
    bool opened;

    /* A sink, or the writer of a repartition. */
    int32_t topic;
    int32_t partitions;
    const leat_partitioner *partitioner;
    size_t max_bytes;
    uint32_t first_destination;
};

static inline bool leat__step_timed(const leat__step *step)
{
    return step->node->kind == LEAT__NODE_PROCESSOR && step->node->name;
}

typedef struct leat__task_store {
    const leat__store_layout *layout;
    leat_store *handle;
    leat__task *task;
    leat__review *review; /**< NULL if it needs none. */
    leat__step *expired;  /**< Forwards what expires; or NULL. */
    leat__step compactor; /**< Stands for the policy's callback in its context. */

    /* For its retention. */
    const int64_t **clocks; /**< The least of these is its time. */
    size_t clock_count;
    leat_store *agenda;   /**< NULL if it has none. */
    int64_t retention_ms; /**< Then it is LEAT_FOREVER. */
    int64_t earliest_ms;  /**< The agenda has nothing before this. */
} leat__task_store;

enum {
    LEAT__PREFETCHED_STORES = 4
};

typedef struct leat__input {
    const leat__topic *topic;
    leat__offset next;
    int64_t reached_ms; /**< The latest time of its records, for watermarks. */
    leat__port readers;
    leat__step *bypassed; /**< A source that its records do not pass through; or NULL. */
    leat_store *keyed_stores[LEAT__PREFETCHED_STORES]; /**< Its keys reach these unchanged. */
    size_t keyed_store_count;
    leat_store *window_store; /**< Likewise, with a window. The last one used is the best guess. */
    /* For a repartition: the pack that has been checked, and where in it `next` is. */
    bool packed;
    int64_t pack_offset; /**< -1: none. */
    size_t pack_position;
    int32_t pack_count;
    size_t prefetch_position; /**< Some records ahead of `pack_position`; 0 at the end. */
    /* With `repartition.max.skew.ms`: the time that each upstream partition has reached. */
    int64_t *sender_times_ms;
    size_t sender_count;
    int64_t *sender_ms; /**< That of the open pack's; NULL if it names none. */
    int64_t others_ms;  /**< The least of all the task's others, when that was opened. */
    /* For a source that extracts times: its step, and the last time that it gave. */
    leat__step *timestamper;
    int64_t stamped_offset;
    int64_t stamped_ms;
    /* The first record whose key the archive has not been asked for. */
    int64_t fetched_offset;
    size_t fetched_position;
} leat__input;

/** One of the two epochs that take turns. */
typedef struct leat__draft {
    leat__epoch epoch;
    leat_arena arena; /**< The outputs' bytes. */
    leat__output *outputs;
    size_t output_count;
    size_t output_capacity;
    size_t usual_output_count; /**< Of the epoch before. */
    size_t bytes;
    bool has_poison;
    leat__offset *offsets;
    leat__step_count *steps;
} leat__draft;

/** One partition of one repartition topic, while an epoch is being sealed. */
typedef struct leat__destination {
    const leat__step *writer;
    size_t unpacked_bytes;
    char *pack; /**< The one being filled, or NULL. */
    size_t capacity;
    size_t output;
    uint32_t count;
} leat__destination;

/** Where the current unit began. */
typedef struct leat__mark {
    size_t state;
    leat__arena_mark arena;
    size_t output_count;
    size_t bytes;
    size_t staged_bytes;
    uint64_t outputs;
    uint64_t zero_timestamps;
    uint64_t dead_letters;
    uint64_t late;
    int64_t stream_time_ms;
} leat__mark;

typedef enum leat__phase {
    LEAT__PHASE_UNIT,
    LEAT__PHASE_OPEN,
    LEAT__PHASE_FLUSH,
    LEAT__PHASE_ALARM /**< Within a unit, in a timer's or a schedule's own callback. */
} leat__phase;

struct leat_context {
    leat__step *step;
};

struct leat__task {
    leat_context context; /**< First, so that a context is its task. */
    leat__access access;
    leat__phase phase;
    leat__trace *trace;
    leat__state *state;
    leat_arena scratch;
    const leat__step *culprit; /**< Where `access.error` arose. */

    /* The current unit. */
    uint64_t unit;
    const leat__input *origin; /**< NULL outside an input record. */
    uint64_t spread;           /**< The null keys that it has sent so far. */
    size_t nesting;            /**< How many parts of it have begun and not ended. */
    size_t lapse_depth;
    size_t rung;        /**< The timers that it has run. */
    bool stalled;       /**< The last one was undone, to run again once the archive has answered. */
    bool holds_blocks;  /**< Those that it asked for. */
    bool input_stalled; /**< Input waits, behind that unit or in it. */

    /* Time. */
    int64_t wall_ms;
    int64_t ahead_ms;
    int64_t input_limit_ms;
    int64_t forward_limit_ms;
    int64_t sealed_wall_ms;
    int64_t tick_ms; /**< How often it seals, to move a wall-clock horizon on; 0: never. */
    int64_t skew_ms;
    int64_t time_cap_ms; /**< No record moves a step's time beyond this. */

    /* Alarms. */
    bool keeps_time_zero;
    bool has_alarms;
    bool overdue;  /**< Some may be due by stream time, and have been put off. */
    bool flushing; /**< They wait for their step's turn to flush. */
    size_t limit_bytes;
    int64_t idle_ms;
    bool drained;
    int64_t busy_ms;    /**< The wall clock when it last had input, */
    int64_t drifted_ms; /**< and when stream times last followed it since. */

    /* The open epoch. */
    leat__draft *open;
    leat_buf staged; /**< Records for repartitions; see packing.c. */
    leat__task_counts counts;
    bool dirty;
    bool took_input;
    /** Forwards of a `flush` that still count as progress for the watchdog: enough for each change
     *  in the epoch, and too few for an endless loop. */
    size_t flush_ticks;
    size_t poison_bytes; /**< What an epoch weighs while a poison's dead letter is uncommitted. */
    bool flush_refused;  /**< A record that a `flush` forwarded failed, and is no dead letter. */
    size_t state_copies; /**< How often its changes will exist once it is sealed. */
    uint64_t sequence;   /**< Of the last one sealed. */

    leat__input *inputs;
    size_t input_count;
    leat__step *steps; /**< Upstream first. */
    size_t step_count;
    leat__task_store *stores;
    size_t store_count;
    leat__destination *destinations;
    size_t destination_count;
    leat__poison *poisons;
    size_t poison_count;
    bool screens; /**< It has poisons, or a skip. */

    /* Levers. */
    bool paused;
    bool tripped;
    leat__skip skip;
    leat__head head;
    uint64_t letter_limit;
    uint64_t minute_letters;
    int64_t minute_ms;
    leat_bytes changelog; /**< Made when it is first needed. */

    /** What is sealed with each epoch. This task's own inputs, steps and stores come first. */
    leat__progress progress;
    leat_buf encoded_progress;
    leat__draft drafts[2];
    leat__draft *sealed;

    /* Two-phase sinks. */
    struct leat__sink_writer *writer;
    struct leat__publishing *publishers;
    struct leat__watermarks *watermarks; /**< NULL if it leads to none. */
    bool between_rounds;
    uint64_t random;

    struct Leat__State__Scrub *scrub; /**< NULL where nobody scrubs. */
    bool wants_scrub;

    leat__state *const *globals;
    leat__reading global_reading;
    char pack_key[LEAT__PACK_KEY_BYTES];

    const leat__layout *layout;
    const leat__subtopology *subtopology;
    int32_t partition;
    uint64_t grant;
    bool dead_letters_allowed;
    leat_error *failure; /**< Once set, no more input is taken. */
    leat__log log;
    leat__launchers launchers;
    leat__trace own_trace;
    leat_arena arena; /**< What lasts as long as the task. */
    leat_arena poison_arena;
};

static inline leat__task *leat__task_of(const leat_context *context)
{
    return (leat__task *)context;
}

/** Counts a unit, or a callback that is none, for the watchdog. */
static inline void leat__task_tick(leat__task *task)
{
    LEAT__TRACE(task, units, atomic_load_explicit(&task->trace->units, memory_order_relaxed) + 1);
}

static inline void leat__task_enter(leat__task *task, leat__step *step)
{
    task->context.step = step;
    LEAT__TRACE(task, step, step ? step->label : NULL);
}

static inline void leat__step_advance(leat__task *task, leat__step *step, int64_t time_ms)
{
    if (time_ms > task->time_cap_ms) time_ms = task->time_cap_ms;
    if (time_ms <= step->time_ms) return;
    if (step->saved_unit != task->unit) step->saved_time_ms = step->time_ms;
    step->saved_unit = task->unit;
    step->time_ms = time_ms;
}

static inline bool leat__is_rejection(const leat_error *error)
{
    leat_error_code code = leat_error_get_code(error);
    return code == LEAT_ERR_BAD_RECORD || code == LEAT_ERR_TOO_LARGE;
}

/* task.c */

/** Names the task in `error`. */
leat_error *leat__task_error(const leat__task *task, leat_error *error);
void leat__task_set_clock(leat__task *task, int64_t wall_ms);
/** NULL if it has no processor of this name. */
leat__step *leat__task_timed_step(const leat__task *task, const char *name);
/** NULL if the task has no such store. */
leat_store *leat__task_find_store(const leat__task *task, const char *name);

/* wiring.c */

/** Makes the task's stores, steps and inputs from its sub-topology. */
leat_error *leat__task_wire(leat__task *task);

/* units.c */

/** Runs the record at `input->next`. `damage`, if not NULL, is taken, and says why it cannot run.
 */
leat_error *leat__unit_input(leat__task *task, leat__input *input, const leat_record *record,
                             leat_error *damage);
/** The time that its source will give a message that has yet to run; -1 if it is a bad one. */
int64_t leat__peek_time(leat__task *task, leat__input *input, const leat__message *message);
/** Runs a record that the current step's `flush` forwards. */
void leat__unit_flushed(leat__task *task, const leat__port *port, const leat_record *record);
/** Erases an expired entry, and runs its record. */
leat_error *leat__unit_expired(leat__task *task, const leat__task_store *store,
                               const leat_record *record);
/** Runs what is due of a step by one clock. `*worked` is set if that added to the epoch. */
leat_error *leat__unit_alarms(leat__task *task, leat__step *step, leat_clock clock, bool *worked);
/** Runs a callback of `step`. After a failure it is undone, and nothing is set aside. */
leat_error *leat__unit_call(leat__task *task, leat__step *step,
                            void (*call)(leat_context *context, void *user));
/** A part of the current unit. If it is rejected, it is undone and `record` is set aside. */
leat__mark leat__part_begin(leat__task *task);
void leat__part_end(leat__task *task, const leat__mark *mark, const leat_record *record);
/** Forwards a record as such a part, or, from a `flush`, as a unit. */
void leat__forward_apart(leat__task *task, const leat__port *port, const leat_record *record);
/** Takes the failure of a callback that was given no record. */
leat_error *leat__unit_take_failure(leat__task *task);
/** Ends an `open` or `flush` callback, and gives its failure. */
leat_error *leat__unit_end_callback(leat__task *task);

/* alarms.c */

leat_error *leat__alarms_open(leat__task *task);
void leat__alarms_close(leat__task *task);
/** Within a unit: runs what is due, as far as the unit and the epoch have room. */
void leat__alarms_ring(leat__task *task, leat__step *step, leat_clock clock);
/** Makes due again what the current unit has run, some of which has been undone. */
void leat__alarms_undo(leat__task *task);
int64_t leat__alarms_due_ms(const leat__step *step, leat_clock clock);
/** No stream-time timer lies below it. INT64_MAX if there is none. */
int64_t leat__timers_floor_ms(const leat__step *step);

/* clocks.c */

/** Runs a batch of what stream time has made due, or clears `overdue`. */
leat_error *leat__catch_up(leat__task *task);
/** Runs what is due of a step that is about to flush. */
leat_error *leat__ring_before_flush(leat__task *task, leat__step *step);
/** How many tasks write a repartition. */
size_t leat__sender_count(const leat__layout *layout, const leat__topic *topic);
/** Makes room for the times of the partitions that write a repartition. */
void leat__skew_open(leat__task *task, leat__input *input);
void leat__skew_meet(const leat__task *task, leat__input *input, leat_bytes pack_key);
/** Sets `time_cap_ms` for a record of this time. */
void leat__skew_note(leat__task *task, const leat__input *input, int64_t time_ms);

/* retention.c */

/** Finds what a store's retention needs, once the steps are made. */
void leat__retention_open(leat__task *task, leat__task_store *store);
/** Notes the open epoch's new keys, and removes old ones. `*more`: some are left for later. */
leat_error *leat__retention_apply(leat__task *task, bool *more);

/* policies.c */

leat__policy leat__policy_of(const leat__store_layout *store);
leat_error *leat__policies_open(leat__task *task, const leat__task_options *options);
void leat__policies_close(leat__task *task);
/** Has the archive asked for the keys that wait in `inbox`. */
void leat__fetch_ahead(leat__input *input, const leat__inbox *inbox);

/* context.c */

/** Says why `bytes` are no valid `part` of a record. `serde` may be NULL. */
leat_error *leat__check_bytes(const leat_serde *serde, leat_bytes bytes, const char *part);
/** leat_forward(), through any port. */
void leat__forward(leat__task *task, const leat__port *port, const leat_record *record);
/** The time that the input's source gives a record. A failure is left in `access.error`. */
int64_t leat__extract_time(leat__task *task, const leat__input *input, const leat_record *record);
/** Runs the steps of `port`, in order, until one fails. */
void leat__run_port(leat__task *task, const leat__port *port, const leat_record *record);
void leat__run_source(leat_context *context, const leat_record *record, void *user);
void leat__run_merge(leat_context *context, const leat_record *record, void *user);

/* outputs.c */

/** What Kafka adds to a record that is alone in its batch (97 bytes at most), and a pack's key. */
#define LEAT__RECORD_OVERHEAD_BYTES ((size_t)128)

void leat__run_sink(leat_context *context, const leat_record *record, void *user);
/** -1, with the unit failed, if the partitioner's answer is out of range. */
int32_t leat__choose_partition(leat__task *task, const leat__step *writer, leat_bytes key);
/** The most that `record` counts for against a topic's limit. */
size_t leat__sent_bytes(const leat_record *record);
leat_error *leat__too_large(const leat__topic *topic, size_t size);
/** A new output, whose record is the caller's to fill. NULL if memory ran out. */
leat__output *leat__draft_add(leat__draft *draft, int32_t topic, int32_t partition);
/** A new output with a copy of `record`. NULL if memory ran out. */
leat__output *leat__draft_copy(leat__draft *draft, int32_t topic, int32_t partition,
                               const leat_record *record);

/* packing.c */

void leat__run_pack(leat_context *context, const leat_record *record, void *user);
/** Turns the staged records into outputs. */
leat_error *leat__pack_staged(leat__task *task);

/* bad_records.c */

/** Whether the log should show the bad record of this number. */
bool leat__worth_logging(uint64_t count);
/** Why a record with this timestamp is a bad one. */
leat_error *leat__bad_timestamp(const leat__task *task, int64_t timestamp_ms);
/** Takes `reason`. `step` may be NULL. After an error the epoch is as it was. */
leat_error *leat__dead_letter(leat__task *task, const leat_record *record, const char *step,
                              leat_error *reason);
/** The same for a record of a step's own making, whose unit goes on. */
leat_error *leat__set_aside(leat__task *task, const leat_record *record, const char *step,
                            leat_error *reason);
/** The same for the current record, which `skip` holds. */
leat_error *leat__skip_record(leat__task *task, const leat_record *record);
/** Puts the current record's origin, and `step` unless it is NULL, in front of `error`. */
leat_error *leat__blame(const leat__task *task, const char *step, leat_error *error);

/* levers.c */

/** Counts a dead letter against the limit. */
void leat__count_letter(leat__task *task);
/** What LEAT_HEADER_CHANGELOG says of this task. Null if memory ran out. */
leat_bytes leat__task_changelog(leat__task *task);
/** leat__unit_input() for a record that leat__is_replayed(), unless it is meant for other state. */
leat_error *leat__unit_replayed(leat__task *task, leat__input *input, const leat_record *record);

/* misplaced.c */

/** Fills in the stores of the task's progress, and checks those whose partitioner has changed. */
leat_error *leat__resume_checks(leat__task *task, const leat__progress *stored);
/** Whether the open epoch has misplaced a key. Records the stores in the task's progress. */
bool leat__note_misplaced(leat__task *task);

/* value_versions.c */

/** After leat__resume_checks(). LEAT_ERR_VERSION if a build that this one cannot read has run. */
leat_error *leat__resume_versions(leat__task *task, const leat__progress *stored);

/** A review's `upgraded`, for a leat__task_store. */
void leat__note_upgraded(void *user);

#endif
