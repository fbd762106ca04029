/** The processor API, on which every operator is built.
 *
 *  A callback runs on its task's thread. Several tasks run at once, so whatever `user` points to is
 *  shared between threads. After a failure a callback may run again for the same record: its stores
 *  and outputs are exactly once, and anything else that it touches is not. */
#ifndef LEAT_PROCESSOR_H
#define LEAT_PROCESSOR_H

#include <leat/log.h>
#include <leat/record.h>
#include <leat/store.h>
#include <leat/topology.h>

LEAT_BEGIN

/** Takes a record, and forwards any number. The context is the callback's view of its task, and
 *  lasts until it returns, as does the record. */
typedef void leat_handler(leat_context *context, const leat_record *record, void *user);

typedef enum leat_clock {
    LEAT_STREAM_TIME = 0,
    LEAT_WALL_CLOCK = 1
} leat_clock;

typedef enum leat_processor_flag {
    /** A promise that forwarded records keep their input's key, so they need no repartition. */
    LEAT_KEEPS_KEYS = 1,
    /** Only leat_advance_time() moves the step's stream time, so it can ignore some records. */
    LEAT_OWNS_TIME = 2,
    /** A promise that forwarded records are in the tasks that own their keys, whatever came before.
     */
    LEAT_PLACES_KEYS = 4
} leat_processor_flag;

typedef struct leat_processor {
    size_t struct_size;
    leat_handler *process; /**< Required. */
    /** Runs when a task starts on this node, and may read stores. What it returns is that task's
     *  `user` in the other callbacks. If it calls leat_fail(), `close` is not called. */
    void *(*open)(leat_context *context, void *user);
    /** Runs before each commit, upstream steps first, and may write and forward. A record that it
     *  forwards is undone and dead-lettered on its own if a later step rejects it. */
    void (*flush)(leat_context *context, void *user);
    /** Runs when the task leaves this node. */
    void (*close)(void *user);
    /** Frees the `user` given to leat_process(): with the topology, or at once if that fails. */
    void (*destroy)(void *user);
    const char *const *stores; /**< The declared stores that it uses. */
    uint64_t flags;            /**< Any of leat_processor_flag. */
    /** What messages call the step if it has no name, such as "filter". NULL: "processor". */
    const char *kind;
    leat_handler *on_timer; /**< See timer.h. The step then needs a name. */
} leat_processor;
#define LEAT_PROCESSOR(...) LEAT_OPTIONS(leat_processor, __VA_ARGS__)

/** Adds a step, and returns what it forwards. `name` shows in errors and keeps the step's stream
 *  time across restarts. It may be NULL for a step that needs no stream time of its own. */
LEAT_API leat_stream *leat_process(leat_stream *stream, const char *name,
                                   const leat_processor *processor, void *user);

/** Another output of the step that made `stream`. Output 0 is the one leat_process() returned. */
LEAT_API leat_stream *leat_output(leat_stream *stream, size_t output);

/** Runs the following steps on `record` before it returns. Up to a repartition, and through merges,
 *  the next ones get this very pointer, so steps that belong together may put more behind it. */
LEAT_API void leat_forward(leat_context *context, const leat_record *record);
LEAT_API void leat_forward_to(leat_context *context, size_t output, const leat_record *record);

/** Makes the input record a bad one: all that it caused in this task is undone, and it goes to the
 *  dead-letter topic with this reason, or as the setting `on.bad.record` says. */
LEAT_API void leat_reject(leat_context *context, const char *format, ...) LEAT_PRINTF(2, 3);

/** Writes `record` to the dead-letter topic, whatever `on.bad.record` says, and undoes nothing. */
LEAT_API void leat_set_aside(leat_context *context, const leat_record *record, const char *reason);

/** Writes a line to the node's log, with control characters escaped. */
LEAT_API void leat_context_log(leat_context *context, leat_log_level level, const char *format, ...)
    LEAT_PRINTF(3, 4);

/** Adds one to the task's count of records that came too late to be used. */
LEAT_API void leat_note_late(leat_context *context);

/** Takes `error`, and is true unless that is NULL, so that it can wrap a call. LEAT_ERR_BAD_RECORD
 *  and LEAT_ERR_TOO_LARGE reject the record. Any other error parks the task. */
LEAT_API bool leat_fail(leat_context *context, leat_error *error);

/** Whether the record has been rejected or the task has failed, so that more work is wasted. */
LEAT_API bool leat_failed(const leat_context *context);

/** Memory that lasts until the callback returns and its result has been used. */
LEAT_API leat_arena *leat_scratch(leat_context *context);

/** One of the processor's `stores`, valid until `close`. Another name fails the task, and gives
 *  NULL, which store calls accept. */
LEAT_API leat_store *leat_context_store(leat_context *context, const char *name);

/** The largest timestamp that has reached this step, the current record's included; -1 before the
 *  first. A step with no name gets the task's. The settings `repartition.max.skew.ms` and
 *  `idle.timeout.ms` hold it back and move it on. */
LEAT_API int64_t leat_stream_time_ms(const leat_context *context);

/** The wall clock, read at most a batch of records ago. */
LEAT_API int64_t leat_wall_time_ms(const leat_context *context);

/** Where the input record came from. Outside `process` the topic is NULL and the offset -1. */
LEAT_API const char *leat_context_topic(const leat_context *context);
LEAT_API int32_t leat_context_partition(const leat_context *context);
LEAT_API int64_t leat_context_offset(const leat_context *context);

/** Kafka's id of that topic, in 16 bytes: one that is deleted and made again has another. Null
 *  outside `process`, and in the test driver. */
LEAT_API leat_bytes leat_context_topic_id(const leat_context *context);

LEAT_END
#endif
