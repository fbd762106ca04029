/* What a callback can ask of its task, and the passing of a record from step to step. */
#include "base/text.h"
#include "topology/task_private.h"

#include "base/error.h"
#include "base/text.h"

static inline void run_port(leat__task *task, const leat__port *port, const leat_record *record)
{
    for (size_t i = 0; i < port->count; i++) {
        leat__step *step = port->steps[i];
        if (record->timestamp_ms > step->time_ms && !step->owns_time)
            leat__step_advance(task, step, record->timestamp_ms);
        step->records++;
        task->context.step = step;
        LEAT__TRACE(task, step, step->label);
        step->process(&task->context, record, step->user);
        if (LEAT__UNLIKELY(step->time_ms > step->quiet_until_ms) && !task->flushing)
            leat__alarms_ring(task, step, LEAT_STREAM_TIME);
        if (LEAT__UNLIKELY(task->access.error)) {
            if (!task->culprit) task->culprit = step;
            return;
        }
    }
}

void leat__run_port(leat__task *task, const leat__port *port, const leat_record *record)
{
    run_port(task, port, record);
}

leat_error *leat__check_bytes(const leat_serde *serde, leat_bytes bytes, const char *part)
{
    leat_error *error =
        serde && serde->check && bytes.data ? serde->check(bytes, serde->user) : NULL;
    if (!error) return NULL;
    error = leat_error_wrap(error, "the %s is not valid %s", part, serde->name);
    /* A check that could not be made says nothing about the record. */
    return leat_error_retriable(error) ? error : leat__error_recode(error, LEAT_ERR_BAD_RECORD);
}

void leat__run_source(leat_context *context, const leat_record *record, void *user)
{
    leat__task *task = leat__task_of(context);
    const leat__step *step = user;
    leat_error *error = leat__check_bytes(step->node->key, record->key, "key");
    if (!error) error = leat__check_bytes(step->node->value, record->value, "value");
    if (LEAT__UNLIKELY(error))
        task->access.error = error;
    else
        run_port(task, step->ports, record);
}

int64_t leat__extract_time(leat__task *task, const leat__input *input, const leat_record *record)
{
    static leat__port nowhere;
    const leat__node *source = input->timestamper->node;
    leat__step step = {.node = source, .label = source->label, .ports = &nowhere, .port_count = 1};
    leat__task_enter(task, &step);
    int64_t time_ms = source->timestamp(&task->context, record, source->user);
    leat__task_enter(task, NULL);
    if (task->access.error) task->culprit = input->timestamper;
    return time_ms;
}

void leat__run_merge(leat_context *context, const leat_record *record, void *user)
{
    const leat__step *step = user;
    run_port(leat__task_of(context), step->ports, record);
}

static void forward_unusual(leat__task *task, const leat__port *port, const leat_record *record)
{
    if (task->access.error) return;
    if (task->phase == LEAT__PHASE_OPEN)
        task->access.error = leat_error_fix(
            leat_error_new(LEAT_ERR_ARGUMENT, "a record cannot be forwarded from `open`"),
            "forward it from `process` or `flush`");
    else if (task->phase == LEAT__PHASE_FLUSH)
        leat__unit_flushed(task, port, record);
    else if (task->phase == LEAT__PHASE_ALARM)
        leat__forward_apart(task, port, record);
    else
        task->access.error = leat__bad_timestamp(task, record->timestamp_ms);
}

static inline void forward(leat__task *task, const leat__port *port, const leat_record *record)
{
    leat__step *step = task->context.step;
    /* As unsigned numbers, negative times lie beyond the limit too. */
    bool timely = (uint64_t)record->timestamp_ms <= (uint64_t)task->forward_limit_ms;
    if (LEAT__UNLIKELY(task->access.error || task->phase != LEAT__PHASE_UNIT || !timely))
        forward_unusual(task, port, record);
    else
        run_port(task, port, record);
    task->context.step = step;
    LEAT__TRACE(task, step, step->label);
}

void leat__forward(leat__task *task, const leat__port *port, const leat_record *record)
{
    forward(task, port, record);
}

void leat_forward(leat_context *context, const leat_record *record)
{
    forward(leat__task_of(context), context->step->ports, record);
}

void leat_forward_to(leat_context *context, size_t output, const leat_record *record)
{
    if (output < context->step->port_count)
        forward(leat__task_of(context), &context->step->ports[output], record);
}

void leat_reject(leat_context *context, const char *format, ...)
{
    leat__task *task = leat__task_of(context);
    if (task->access.error) return;
    char reason[LEAT__LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    leat__format_line(reason, format, arguments);
    va_end(arguments);
    task->access.error = leat_error_new(LEAT_ERR_BAD_RECORD, "%s", reason);
}

void leat_set_aside(leat_context *context, const leat_record *record, const char *reason)
{
    leat__task *task = leat__task_of(context);
    if (task->access.error) return;
    if (task->phase == LEAT__PHASE_OPEN) {
        task->access.error =
            leat_error_new(LEAT_ERR_ARGUMENT, "a record cannot be set aside from `open`");
        return;
    }
    task->access.error = leat__set_aside(task, record, context->step->label,
                                         leat_error_new(LEAT_ERR_BAD_RECORD, "%s", reason));
}

void leat_context_log(leat_context *context, leat_log_level level, const char *format, ...)
{
    char line[LEAT__LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    leat__format_line(line, format, arguments);
    va_end(arguments);
    leat__log_printf(&leat__task_of(context)->log, level, "%s", line);
}

void leat_note_late(leat_context *context)
{
    leat__task_of(context)->counts.late++;
}

bool leat_fail(leat_context *context, leat_error *error)
{
    leat__task *task = leat__task_of(context);
    if (!error) return false;
    /* That code would have the task's disk taken for damaged. */
    if (leat_error_get_code(error) == LEAT_ERR_CORRUPT)
        error = leat__error_recode(error, LEAT_ERR_CALLBACK);
    if (task->access.error)
        leat_error_free(error);
    else
        task->access.error = error;
    return true;
}

bool leat_failed(const leat_context *context)
{
    const leat__task *task = leat__task_of(context);
    return task->access.error || task->scratch.failed;
}

leat_arena *leat_scratch(leat_context *context)
{
    return &leat__task_of(context)->scratch;
}

leat_store *leat_context_store(leat_context *context, const char *name)
{
    const leat__step *step = context->step;
    for (size_t i = 0; name && i < step->node->store_count; i++)
        if (strcmp(step->node->processor.stores[i], name) == 0) return step->stores[i];
    leat_fail(context, LEAT__MISTAKE("list it in the processor's `stores`",
                                     "the step does not use the store '%.120s'", name ? name : ""));
    return NULL;
}

int64_t leat_stream_time_ms(const leat_context *context)
{
    if (leat__step_timed(context->step)) return context->step->time_ms;
    return leat__task_of(context)->access.stream_time_ms;
}

int64_t leat_wall_time_ms(const leat_context *context)
{
    return leat__task_of(context)->wall_ms;
}

const char *leat_context_topic(const leat_context *context)
{
    const leat__input *origin = leat__task_of(context)->origin;
    return origin ? origin->topic->name : NULL;
}

leat_bytes leat_context_topic_id(const leat_context *context)
{
    const leat__input *origin = leat__task_of(context)->origin;
    if (!origin || leat__topic_id_equal(origin->topic->id, (leat__topic_id){{0}})) return LEAT_NULL;
    return (leat_bytes){origin->topic->id.bytes, sizeof origin->topic->id.bytes};
}

int32_t leat_context_partition(const leat_context *context)
{
    return leat__task_of(context)->partition;
}

int64_t leat_context_offset(const leat_context *context)
{
    const leat__input *origin = leat__task_of(context)->origin;
    return origin ? origin->next.offset : -1;
}
