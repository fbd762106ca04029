/* The polling side of a direct reader; tap.h has the whole. A poll brings one run of one partition.
 * Partitions take turns by sheets, so few sheets are alive at once. */
#include "runtime/wire/tap.h"

#include "base/error.h"
#include "runtime/transport_checks.h"
#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* As messages, a run stays in the processor's cache. */
#define RUN_MESSAGES 1024
#define FRESH_MS 50

typedef struct polled {
    leat__batch batch; /* First, so that a pointer to one is a pointer to the other. */
    leat__fetch fetches[2];
    leat__wire_sheet *sheet;
    leat_arena arena; /* Headers and reasons. */
    leat__message messages[];
} polled;

typedef struct reader {
    leat__taps taps;
    leat__thread *scout;
    size_t turn;
    leat__wire_unpacker unpacker;
} reader;

static reader *own(leat__reader *handle)
{
    return (reader *)handle;
}

/* Where it is in the list, or would go. Only the polling thread changes that. */
static size_t place_of(const leat__taps *taps, int32_t tag, int32_t partition)
{
    size_t low = 0;
    for (size_t high = taps->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        const leat__tap *tap = taps->list[middle];
        if (tap->tag < tag || (tap->tag == tag && tap->partition < partition))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static leat__tap *find(const leat__taps *taps, int32_t tag, int32_t partition)
{
    size_t at = place_of(taps, tag, partition);
    leat__tap *tap = at < taps->count ? taps->list[at] : NULL;
    return tap && tap->tag == tag && tap->partition == partition ? tap : NULL;
}

/* Gives up the lock, and wakes the fetchers if they may go on. */
static void unlock(leat__taps *taps, size_t free_bytes_before)
{
    leat__platform *platform = &taps->kafka->platform;
    if (free_bytes_before >= taps->budget_bytes / 4 && taps->free_bytes < taps->budget_bytes / 4)
        for (const leat__fetcher *fetcher = taps->fetchers; fetcher; fetcher = fetcher->next)
            platform->bell_ring(platform, fetcher->bell);
    pthread_mutex_unlock(&taps->lock);
}

static size_t lock(leat__taps *taps)
{
    pthread_mutex_lock(&taps->lock);
    return taps->free_bytes;
}

/* Drops all that was fetched, or is being fetched, beyond `next`. */
static void rewind_tap(leat__taps *taps, leat__tap *tap)
{
    while (tap->first)
        leat__tap_pop(taps, tap);
    leat__wire_sheet_drop(tap->sheet);
    tap->sheet = NULL;
    tap->asked_by = NULL;
    tap->stopped = tap->at_end = false;
    tap->fetch_offset = tap->next;
    tap->from_start = tap->next == LEAT__LOG_START;
    tap->fetched_epoch = -1;
    tap->told_end = -1;
}

static leat__tap *choose(reader *self, leat__delivery **delivery)
{
    leat__taps *taps = &self->taps;
    leat__tap *chosen = NULL;
    pthread_mutex_lock(&taps->lock);
    for (size_t i = 0; taps->free_bytes && !chosen && i < taps->count; i++) {
        leat__tap *tap = taps->list[(self->turn + i) % taps->count];
        if (tap->held || !tap->first) continue;
        chosen = tap;
        *delivery = tap->first;
        self->turn += i;
    }
    pthread_mutex_unlock(&taps->lock);
    return chosen;
}

static leat__fetch *add(polled *result, const leat__tap *tap, leat__fetch_kind kind)
{
    leat__fetch *fetch = &result->fetches[result->batch.fetch_count++];
    *fetch = (leat__fetch){
        .kind = kind, .topic = tap->tag, .partition = tap->partition, .offset = tap->next};
    return fetch;
}

static void add_error(polled *result, const leat__tap *tap, const char *reason)
{
    reason = leat__arena_string(&result->arena, reason);
    add(result, tap, LEAT__FETCH_ERROR)->reason = reason ? reason : "memory ran out";
}

/* Returns what keeps the next record from being read, or NULL. */
static const char *add_run(polled *result, leat__tap *tap, size_t room)
{
    const char *fault = NULL;
    size_t count =
        leat__wire_read(tap->sheet, &tap->next, result->messages, room, &result->arena, &fault);
    if (count) {
        leat__fetch *fetch = add(result, tap, LEAT__FETCH_MESSAGES);
        fetch->messages = result->messages;
        fetch->message_count = count;
        fetch->offset = result->messages[count - 1].offset + 1;
        result->sheet = tap->sheet;
        result->sheet->uses++;
    }
    tap->at_end = false;
    return fault;
}

/* A task that is told of an end lets its other inputs run ahead, so an end must not be old news. */
static bool end_holds(leat__taps *taps, leat__tap *tap, const leat__delivery *delivery)
{
    if (delivery->end < 0 || delivery->next) return false;
    if (leat__system_now_ms() - tap->answered_ms <= FRESH_MS ||
        (tap->asked_by && tap->asked_ms - tap->answered_ms <= FRESH_MS))
        return true;
    tap->told_end = -1;
    leat__tap_offer(taps, tap);
    return false;
}

static void finish_delivery(leat__taps *taps, leat__tap *tap, polled *result,
                            const leat__delivery *delivery)
{
    if (delivery->kind == LEAT__FETCH_GONE) add(result, tap, LEAT__FETCH_GONE);
    if (delivery->kind == LEAT__FETCH_ERROR) add_error(result, tap, (const char *)delivery->data);
    size_t before = lock(taps);
    if (end_holds(taps, tap, delivery)) {
        add(result, tap, LEAT__FETCH_END);
        tap->at_end = true;
    }
    leat__tap_pop(taps, tap);
    unlock(taps, before);
}

/* A damaged batch is never stepped over: it is fetched again, and reported again. */
static void give_up(leat__taps *taps, leat__tap *tap, polled *result, const char *fault)
{
    add_error(result, tap, fault);
    size_t before = lock(taps);
    rewind_tap(taps, tap);
    leat__tap_rest(taps, tap);
    unlock(taps, before);
}

/* NULL if memory ran out. */
static polled *draw(reader *self, leat__tap *tap, leat__delivery *delivery)
{
    const leat__unpacker *batches = &delivery->piece.batches;
    const char *fault = NULL;
    if (delivery->from > tap->next) tap->next = delivery->from;
    if (!tap->sheet && batches->left)
        fault = leat__wire_spread(&self->unpacker, &delivery->piece, &tap->sheet);
    size_t room = tap->sheet ? tap->sheet->unread : 0;
    if (room > RUN_MESSAGES) room = RUN_MESSAGES;
    polled *result = malloc(sizeof *result + room * sizeof *result->messages);
    if (!result) return NULL;
    *result = (polled){.batch.fetches = result->fetches};

    if (tap->sheet) fault = add_run(result, tap, room);
    if (!fault && tap->sheet && tap->sheet->unread) return result;
    leat__wire_sheet_drop(tap->sheet);
    tap->sheet = NULL;
    self->turn++;
    if (fault)
        give_up(&self->taps, tap, result, fault);
    else if (!batches->left)
        finish_delivery(&self->taps, tap, result, delivery);
    return result;
}

static void reader_release(leat__reader *handle, leat__batch *batch)
{
    (void)handle;
    polled *result = (polled *)batch;
    if (!result) return;
    leat__wire_sheet_drop(result->sheet);
    leat__arena_release(&result->arena);
    free(result);
}

static leat_error *reader_poll(leat__reader *handle, leat__batch **out)
{
    *out = NULL;
    leat__delivery *delivery = NULL;
    for (leat__tap *tap; !*out && (tap = choose(own(handle), &delivery));) {
        polled *result = draw(own(handle), tap, delivery);
        if (!result) {
            size_t before = lock(&own(handle)->taps);
            rewind_tap(&own(handle)->taps, tap);
            leat__tap_offer(&own(handle)->taps, tap);
            unlock(&own(handle)->taps, before);
            return leat_error_no_memory();
        }
        if (result->batch.fetch_count)
            *out = &result->batch;
        else
            reader_release(handle, &result->batch);
    }
    return NULL;
}

static void reader_hold(leat__reader *handle, int32_t tag, int32_t partition, bool hold)
{
    leat__taps *taps = &own(handle)->taps;
    leat__tap *tap = find(taps, tag, partition);
    if (!tap || tap->held == hold) return;
    size_t before = lock(taps);
    if (hold && tap->first && taps->held_bytes &&
        taps->held_bytes + tap->queued_bytes > taps->budget_bytes)
        rewind_tap(taps, tap);
    *(hold ? &taps->free_bytes : &taps->held_bytes) -= tap->queued_bytes;
    *(hold ? &taps->held_bytes : &taps->free_bytes) += tap->queued_bytes;
    tap->held = hold;
    if (!hold) leat__tap_offer(taps, tap);
    if (!hold && tap->first) taps->kafka->platform.bell_ring(&taps->kafka->platform, taps->bell);
    unlock(taps, before);
}

static int64_t reader_end(leat__reader *handle, int32_t tag, int32_t partition)
{
    leat__taps *taps = &own(handle)->taps;
    const leat__tap *tap = find(taps, tag, partition);
    if (!tap) return -1;
    pthread_mutex_lock(&taps->lock);
    bool reached = tap->at_end && tap->fetch_offset == tap->next;
    int64_t end = reached || (tap->high >= 0 && tap->next > tap->high) ? tap->next : tap->high;
    pthread_mutex_unlock(&taps->lock);
    return end;
}

static void reader_unassign(leat__reader *handle, int32_t tag, int32_t partition)
{
    leat__taps *taps = &own(handle)->taps;
    leat__tap *tap = find(taps, tag, partition);
    if (!tap) return;
    size_t at = place_of(taps, tag, partition);
    size_t before = lock(taps);
    memmove(taps->list + at, taps->list + at + 1, (--taps->count - at) * sizeof *taps->list);
    rewind_tap(taps, tap);
    leat__tap_drop(tap);
    unlock(taps, before);
}

static bool insert(leat__taps *taps, leat__tap *tap)
{
    size_t at = place_of(taps, tap->tag, tap->partition);
    pthread_mutex_lock(&taps->lock);
    leat__tap **list = realloc(taps->list, (taps->count + 1) * sizeof *list);
    if (list) {
        memmove(list + at + 1, list + at, (taps->count++ - at) * sizeof *list);
        list[at] = tap;
        taps->list = list;
        rewind_tap(taps, tap);
        leat__tap_offer(taps, tap);
    }
    pthread_mutex_unlock(&taps->lock);
    return list != NULL;
}

static bool is_read(const leat__taps *taps, const leat__place *place)
{
    for (size_t i = 0; i < taps->count; i++)
        if (taps->list[i]->partition == place->partition &&
            strcmp(taps->list[i]->topic, place->topic) == 0)
            return true;
    return false;
}

static leat_error *reader_assign(leat__reader *handle, int32_t tag, const leat__place *place)
{
    leat__taps *taps = &own(handle)->taps;
    reader_unassign(handle, tag, place->partition);
    leat_error *error = leat__assignment_check(taps->kafka, place, is_read(taps, place));
    if (error) return error;

    size_t name_bytes = strlen(place->topic) + 1;
    leat__tap *tap = malloc(sizeof *tap + name_bytes);
    if (!tap) return leat_error_no_memory();
    *tap = (leat__tap){.tag = tag,
                       .partition = place->partition,
                       .uses = 1,
                       .broker = LEAT__NO_BROKER,
                       .lead = {LEAT__NO_BROKER, -1},
                       .high = -1,
                       .next = place->offset};
    memcpy(tap->topic, place->topic, name_bytes);
    if (insert(taps, tap)) return NULL;
    free(tap);
    return leat_error_no_memory();
}

static void reader_close(leat__reader *handle)
{
    if (!handle) return;
    reader *self = own(handle);
    leat__taps *taps = &self->taps;
    leat__platform *platform = &taps->kafka->platform;
    if (self->scout) {
        pthread_mutex_lock(&taps->lock);
        taps->closing = true;
        pthread_mutex_unlock(&taps->lock);
        leat__alarm_sound(taps->scout_alarm);
        platform->bell_ring(platform, taps->scout_bell);
        platform->thread_join(platform, self->scout);
    }
    for (size_t i = 0; i < taps->count; i++) {
        rewind_tap(taps, taps->list[i]);
        leat__tap_drop(taps->list[i]);
    }
    free(taps->list);
    platform->bell_close(platform, taps->scout_bell);
    if (taps->scout_alarm >= 0) close(taps->scout_alarm);
    pthread_mutex_destroy(&taps->lock);
    leat__wire_unpacker_release(&self->unpacker);
    free(self);
}

static leat_error *reader_open(leat__platform *platform, size_t prefetch_bytes, leat__bell *bell,
                               leat__reader **out)
{
    reader *self = calloc(1, sizeof *self);
    if (!self) return leat_error_no_memory();
    leat__taps *taps = &self->taps;
    pthread_mutex_init(&taps->lock, NULL);
    taps->kafka = leat__kafka_of(platform);
    taps->bell = bell;
    taps->budget_bytes = prefetch_bytes;
    taps->scout_bell = platform->bell_new(platform);
    taps->scout_alarm = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    leat_error *error = taps->scout_bell ? NULL : leat_error_no_memory();
    if (!error && taps->scout_alarm < 0) error = leat__error_errno(errno, "cannot make a reader");
    if (!error)
        error = platform->thread_start(platform, "leat-scout", leat__scout_run, taps, &self->scout);
    if (error)
        reader_close((leat__reader *)self);
    else
        *out = (leat__reader *)self;
    return error;
}

void leat__wire_reader_install(leat__platform *platform)
{
    platform->reader_open = reader_open;
    platform->reader_assign = reader_assign;
    platform->reader_unassign = reader_unassign;
    platform->reader_hold = reader_hold;
    platform->reader_end = reader_end;
    platform->reader_poll = reader_poll;
    platform->reader_release = reader_release;
    platform->reader_close = reader_close;
}
