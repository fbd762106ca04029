/* Finding requests to erase, off the lane. A storage that fails only puts them off. */
#include "lake/erase/request.h"

#include "lake/listing.h"
#include "lake/sink/envelope.h"
#include <stdlib.h>
#include <xxhash.h>

#define LONGEST_TICK_MS 5000
#define MOST_AT_ONCE 8
#define RETRY_MS 3000

typedef struct leat__look {
    leat_objects *table;
    leat_buf sent_before, sent_after;
    leat__envelope found[MOST_AT_ONCE];
    size_t count;
    leat_arena arena;
} look;

static bool was_sent(const look *self, uint64_t hash)
{
    return self->sent_before.size &&
           memmem(self->sent_before.data, self->sent_before.size, &hash, sizeof hash);
}

static leat_error *load(look *self, const leat__listed *object)
{
    leat_buf content = leat_arena_buf(&self->arena);
    leat__erasure *erasure = NULL;
    leat_error *error = object->bytes > 2 * LEAT__ERASURE_BYTES
                            ? leat__lake_format_error("a request to erase", 0)
                            : leat_objects_get(self->table, object->name, 0, LEAT_TO_END, &content);
    if (!error) error = leat__erasure_decode(leat_buf_bytes(&content), &self->arena, &erasure);
    if (error) return leat_error_wrap(error, "%s", object->name);
    self->found[self->count++] = (leat__envelope){
        .kind = LEAT__ERASURE, .key = leat_text(object->name), .row = leat_buf_bytes(&content)};
    return NULL;
}

/* One that cannot be read holds up no other. */
static leat_error *run(void *user)
{
    look *self = user;
    leat__listing listing;
    leat_error *error = leat__list(self->table, LEAT__ERASURES_FOLDER, &self->arena, &listing);
    if (error) leat_buf_append(&self->sent_after, leat_buf_bytes(&self->sent_before));
    for (const leat__listed *at = listing.objects; listing.count--; at++) {
        uint64_t hash = XXH3_64bits(at->name, strlen(at->name));
        bool is_sent = was_sent(self, hash);
        if (!is_sent && self->count < MOST_AT_ONCE) {
            leat_error *failure = load(self, at);
            is_sent = !failure;
            if (error || leat_error_get_code(failure) == LEAT_ERR_NOT_FOUND)
                leat_error_free(failure);
            else
                error = failure;
        }
        if (is_sent) leat_buf_append(&self->sent_after, (leat_bytes){&hash, sizeof hash});
    }
    return error;
}

static void interrupt(void *user)
{
    leat_objects_interrupt(((look *)user)->table);
}

static void destroy(void *user)
{
    look *self = user;
    leat_objects_close(self->table);
    leat_buf_free(&self->sent_before);
    leat_buf_free(&self->sent_after);
    leat__arena_release(&self->arena);
    free(self);
}

static leat_error *start(leat__lookout *lookout, leat_context *context, const leat__lake *lake)
{
    look *self = calloc(1, sizeof *self);
    if (!self) return leat_error_no_memory();
    leat_error *error = leat__lake_open_storage(lake, RETRY_MS, &self->table);
    if (error) {
        destroy(self);
        return error;
    }
    self->sent_before = lookout->sent;
    lookout->sent = (leat_buf){0};
    lookout->look = self;
    lookout->job = leat_job_start(
        context, LEAT_WORK(.run = run, .interrupt = interrupt, .destroy = destroy), self);
    return NULL;
}

static void conclude(leat__lookout *lookout, leat_context *context, const leat__lake *lake)
{
    look *self = lookout->look;
    for (size_t i = 0; i < self->count; i++)
        for (uint32_t writer = 0; writer < lake->spec.options.writers; writer++)
            leat__envelope_forward(context, &self->found[i], writer, 0);
    if (self->count == MOST_AT_ONCE) lookout->next_ms = 0;
    lookout->sent = self->sent_after;
    self->sent_after = (leat_buf){0};
    leat_job_free(lookout->job);
    lookout->job = NULL;
}

int64_t leat__lookout_tick_ms(const leat__lake *lake)
{
    return lake->interval_ms < 2 * LONGEST_TICK_MS ? lake->interval_ms / 2 : LONGEST_TICK_MS;
}

void leat__lookout_turn(leat__lookout *lookout, leat_context *context, const leat__lake *lake)
{
    leat_error *error = NULL;
    if (!lookout->job && leat_wall_time_ms(context) >= lookout->next_ms) {
        lookout->next_ms = leat_wall_time_ms(context) + lake->interval_ms;
        error = start(lookout, context, lake);
    }
    if (lookout->job && leat_job_finished(lookout->job, &error)) {
        conclude(lookout, context, lake);
        lookout->has_warned &= error != NULL;
    }
    if (error && !lookout->has_warned)
        leat_context_log(context, LEAT_LOG_WARNING,
                         "the lake table '%s' cannot be asked for erasures: %s", lake->spec.name,
                         leat_error_message(error));
    lookout->has_warned |= error != NULL;
    leat_error_free(error);
}

void leat__lookout_release(leat__lookout *lookout)
{
    leat_job_free(lookout->job);
    leat_buf_free(&lookout->sent);
}
