/* One reader follows the changelogs of the tasks that are watched, so watchers cost the lanes
 * nothing. A watcher whose buffer is full gets a moment to empty it. Failing that it loses changes
 * until it has, and is then told so. */
#include "queryserver/watchers.h"

#include "queryserver/demands.h"
#include "queryserver/render.h"
#include "queryserver/timed.h"
#include "runtime/changes.h"
#include "runtime/system.h"
#include "state/upgrade.h"
#include <leat/json.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    TICK_MS = 250,
    IDLE_MS = 60000,
    KEEP_ALIVE_MS = 3000,
    PATIENCE_MS = 50
};

struct leat__watchers {
    leat_node *node;
    leat__keyring *keyring;
    int64_t most;
    leat__worker worker;
    _Atomic int64_t open, misses;

    pthread_mutex_t lock;
    leat__watcher *arrivals;
    bool stopped;

    /* The worker's own. */
    leat__watcher *list;
    leat__changes *changes;
    bool *wanted;   /* By task. */
    bool unsettled; /* The reader may not be following just the tasks that are watched. */
    int64_t logged_ms;
    /* The changes that are being visited. */
    const leat__store_layout *store;
    int32_t partition;
    const char *position;
    leat_arena arena;
    leat_buf event;
    leat__renderer renderer;
};

static bool covers(const leat__watchers *all, const leat__watcher *watcher, size_t task)
{
    const leat__watch_filter *filter = &watcher->filter;
    const leat__copy *copy = &all->node->copies[task];
    return copy->subtopology == &all->node->layout->subtopologies[filter->store->subtopology] &&
           (filter->partition < 0 || filter->partition == copy->partition);
}

static void note_missed(leat__watchers *all, leat__watcher *watcher, const char *reason)
{
    if (!watcher->greeted || watcher->missed) return;
    watcher->missed = reason;
    all->misses++;
}

/* Tells the watcher what it is owed. False while it cannot take changes. */
static bool catch_up(leat__watcher *watcher)
{
    if (!watcher->missed) return watcher->greeted;
    char event[256];
    int size = snprintf(event, sizeof event, "event: missed\ndata: {\"reason\":\"%s\"}\n\n",
                        watcher->missed);
    if (watcher->greeted && leat__watcher_is_drained(watcher) &&
        leat__watcher_write(watcher, (leat_bytes){event, (size_t)size}))
        watcher->missed = NULL;
    return !watcher->missed;
}

static void deliver(leat__watchers *all, leat__watcher *watcher, leat_bytes event)
{
    for (int waited_ms = 0; !event.data || !leat__watcher_write(watcher, event); waited_ms++) {
        if (!event.data || waited_ms == PATIENCE_MS) {
            note_missed(all, watcher, "the watcher was too slow");
            return;
        }
        leat__watcher_flush(watcher);
        leat__system_sleep(1);
    }
}

static leat_bytes render_event(leat__watchers *all, leat_bytes key, leat_bytes value, bool raw)
{
    leat_buf data = leat_arena_buf(&all->arena), *event = &all->event;
    all->renderer.store = all->store;
    all->renderer.raw = raw;
    leat_json_begin_object(&data, NULL);
    leat__render_entry(&all->renderer, key, value, &data);
    if (!value.data) leat_json_put_bool(&data, "deleted", true);
    leat_json_put_string(&data, "position", leat_text(all->position));
    leat_json_end_object(&data);
    for (size_t i = 0; i < data.size; i++) /* In JSON these can only be blanks. */
        if (data.data[i] == '\n' || data.data[i] == '\r') data.data[i] = ' ';
    leat_buf_clear(event);
    leat_buf_append(event, LEAT_LITERAL("event: change\ndata: "));
    leat_buf_append(event, leat_buf_bytes(&data));
    leat_buf_append(event, LEAT_LITERAL("\n\n"));
    return data.failed ? LEAT_NULL : leat_buf_bytes(event);
}

static bool matches(const leat__watchers *all, const leat__watch_filter *filter, leat_bytes key)
{
    if (filter->store != all->store ||
        (filter->partition >= 0 && filter->partition != all->partition))
        return false;
    if (filter->is_prefix && key.size > filter->key.size) key.size = filter->key.size;
    return leat_bytes_compare(key, filter->key) == 0;
}

static void tell_change(leat__watchers *all, leat_bytes key, leat_bytes value)
{
    leat_row row = leat__timed_row(all->store, &(leat_entry){.key = key, .value = value});
    if (all->store->kind == LEAT_STORE_VERSIONS) {
        if (!value.data || row.end_ms >= 0) return; /* Only its history has changed. */
        key = row.key;
        value = row.value;
    }
    leat_bytes event = LEAT_NULL;
    for (leat__watcher *watcher = all->list; watcher; watcher = watcher->next) {
        const leat__watch_filter *filter = &watcher->filter;
        if (!matches(all, filter, row.key) || !catch_up(watcher)) continue;
        if (!event.data || all->renderer.raw != filter->raw)
            event = render_event(all, key, value, filter->raw);
        deliver(all, watcher, event);
    }
}

static void on_change(void *user, leat_bytes key, leat_bytes value, uint32_t version)
{
    leat__watchers *all = user;
    const leat__store_layout *store = all->store;
    leat__arena_mark mark = leat__arena_here(&all->arena);
    leat_error *error =
        leat__upgrade(store->value_version, store->name, version, &all->arena, &value);
    if (!error) tell_change(all, key, value);
    for (leat__watcher *watcher = all->list; error && watcher; watcher = watcher->next)
        if (matches(all, &watcher->filter, leat__timed_row(store, &(leat_entry){.key = key}).key))
            note_missed(all, watcher, "this node cannot read a value's version");
    leat_error_free(error);
    leat__arena_rewind(&all->arena, mark);
}

static bool on_store(void *user, size_t task, leat_bytes name, leat_bytes stored_progress)
{
    leat__watchers *all = user;
    all->store = NULL;
    for (const leat__watcher *watcher = all->list; watcher && !all->store; watcher = watcher->next)
        if (covers(all, watcher, task) &&
            leat_bytes_equal(name, leat_text(watcher->filter.store->name)))
            all->store = watcher->filter.store;
    if (!all->store) return false;
    leat__progress progress = {0};
    leat_arena_reset(&all->arena);
    leat_error_free(leat__progress_decode(stored_progress, &all->arena, &progress));
    all->partition = all->node->copies[task].partition;
    all->position = leat__position_text(&progress, all->partition, &all->arena);
    return true;
}

static void on_gap(void *user, size_t task, const char *reason)
{
    leat__watchers *all = user;
    leat__log_printf(&all->node->log, LEAT_LOG_WARNING, "watching task %s: %s",
                     all->node->copies[task].name, reason);
    for (leat__watcher *watcher = all->list; watcher; watcher = watcher->next)
        if (covers(all, watcher, task)) note_missed(all, watcher, "the changelog has a gap");
}

static void take_arrivals(leat__watchers *all)
{
    pthread_mutex_lock(&all->lock);
    for (leat__watcher *watcher; (watcher = all->arrivals);) {
        all->arrivals = watcher->next;
        watcher->next = all->list;
        all->list = watcher;
        all->unsettled = true;
    }
    pthread_mutex_unlock(&all->lock);
}

/* A key's partition is no longer known once its store turns out to be scattered. */
static void widen(leat__watchers *all, leat__watcher *watcher, const leat__plan *plan)
{
    if (watcher->filter.partition < 0 ||
        all->node->layout->subtopologies[watcher->filter.store->subtopology].partitions == 1 ||
        !leat__node_scattered(all->node, plan, watcher->filter.store))
        return;
    watcher->filter.partition = -1;
    note_missed(all, watcher, "the key may be in another partition");
    all->unsettled = true;
}

/* Sends what is pending, ends the streams whose token is gone, and frees those that have closed. */
static void tend_each(leat__watchers *all)
{
    int64_t now_ms = leat__system_now_ms();
    uint64_t generation = leat__keyring_generation(all->keyring);
    leat__plan *plan = leat__node_plan(all->node);
    for (leat__watcher **link = &all->list; *link;) {
        leat__watcher *watcher = *link;
        widen(all, watcher, plan);
        if (watcher->keyring_generation != generation &&
            !(leat__keyring_scopes(all->keyring, watcher->token) & LEAT__SCOPE_READ))
            leat__watcher_end(watcher);
        watcher->keyring_generation = generation;
        if (!all->unsettled) catch_up(watcher);
        /* Only a write shows that the other end has gone. */
        if (now_ms - watcher->kept_alive_ms >= KEEP_ALIVE_MS &&
            leat__watcher_write(watcher, LEAT_LITERAL(":\n\n")))
            watcher->kept_alive_ms = now_ms;
        if (!leat__watcher_flush(watcher)) {
            link = &watcher->next;
            continue;
        }
        *link = watcher->next;
        leat__watcher_free(watcher);
        all->open--;
        all->unsettled = true;
    }
    leat__plan_release(plan);
}

static void close_reader(leat__watchers *all)
{
    leat__changes_close(all->changes);
    all->changes = NULL;
    leat_buf_free(&all->event);
    leat_buf_free(&all->renderer.scratch);
    leat__arena_release(&all->arena);
}

/* The id has a browser send Last-Event-ID when it connects again. */
static leat_error *settle(leat__watchers *all)
{
    if (!all->list) close_reader(all);
    leat_error *error = all->list && !all->changes
                            ? leat__changes_open(all->node, all->worker.bell, &all->changes)
                            : NULL;
    for (size_t task = 0; all->list && task < all->node->layout->task_count; task++) {
        all->wanted[task] = false;
        for (const leat__watcher *each = all->list; each && !all->wanted[task]; each = each->next)
            all->wanted[task] = covers(all, each, task);
    }
    if (!error && all->list) error = leat__changes_follow(all->changes, all->wanted);
    all->unsettled = error != NULL;
    for (leat__watcher *watcher = all->list; watcher && !error; watcher = watcher->next)
        if (!watcher->greeted)
            watcher->greeted =
                leat__watcher_write(watcher, LEAT_LITERAL("event: ready\nid: 1\ndata: {}\n\n"));
    return error;
}

static bool read_changes(leat__watchers *all)
{
    bool more = false;
    const leat__change_visitor visitor = {on_store, on_change, on_gap, all};
    leat_error *error = all->changes ? leat__changes_poll(all->changes, &visitor, &more) : NULL;
    if (!leat__node_setback(all->node, error, "watching changelogs", &all->logged_ms)) return more;
    close_reader(all);
    all->unsettled = true;
    for (leat__watcher *watcher = all->list; watcher; watcher = watcher->next)
        note_missed(all, watcher, "the changelog could not be read");
    return false;
}

static void run(void *user)
{
    leat__watchers *all = user;
    int64_t wait_ms;
    do {
        take_arrivals(all);
        if (all->unsettled)
            leat__node_setback(all->node, settle(all), "watching changelogs", &all->logged_ms);
        bool more = !all->unsettled && read_changes(all);
        tend_each(all);
        wait_ms = all->list || all->unsettled ? TICK_MS : IDLE_MS;
        if (more) wait_ms = 0;
    } while (leat__worker_wait(&all->worker, wait_ms));
    close_reader(all);
}

leat_error *leat__watchers_open(leat_node *node, leat__keyring *keyring, leat__watchers **out)
{
    leat__watchers *all = calloc(1, sizeof *all);
    if (!all) return leat_error_no_memory();
    all->node = node;
    all->keyring = keyring;
    all->most = leat_settings_get_int(node->settings, "http.max.watchers");
    pthread_mutex_init(&all->lock, NULL);
    leat_error *error = leat__worker_init(&all->worker, node->platform);
    if (error)
        leat__watchers_free(all);
    else
        *out = all;
    return error;
}

/* With the lock held. */
static leat_error *make_room(leat__watchers *all)
{
    if (all->stopped) return leat_error_new(LEAT_ERR_UNAVAILABLE, "the server is stopping");
    if (all->open >= all->most)
        return leat_error_fix(
            leat_error_new(LEAT_ERR_UNAVAILABLE, "this node has all the watchers that it may"),
            "ask another node, or raise http.max.watchers");
    if (!all->wanted && !(all->wanted = calloc(all->node->layout->task_count, sizeof *all->wanted)))
        return leat_error_no_memory();
    return all->worker.thread ? NULL : leat__worker_start(&all->worker, "leat-watch", run, all);
}

leat_error *leat__watchers_add(leat__watchers *watchers, leat__watcher *watcher)
{
    pthread_mutex_lock(&watchers->lock);
    leat_error *error = make_room(watchers);
    if (!error) {
        watcher->next = watchers->arrivals;
        watchers->arrivals = watcher;
        watchers->open++;
        leat__worker_ring(&watchers->worker);
    }
    pthread_mutex_unlock(&watchers->lock);
    if (error) leat__watcher_free(watcher);
    return error;
}

leat__watcher_counts leat__watchers_count(const leat__watchers *watchers)
{
    return (leat__watcher_counts){watchers->open, watchers->misses};
}

void leat__watchers_stop(leat__watchers *watchers)
{
    if (!watchers) return;
    pthread_mutex_lock(&watchers->lock);
    watchers->stopped = true;
    pthread_mutex_unlock(&watchers->lock);
    leat__worker_join(&watchers->worker);
    take_arrivals(watchers);
    for (leat__watcher *watcher = watchers->list; watcher; watcher = watcher->next)
        leat__watcher_end(watcher);
}

void leat__watchers_free(leat__watchers *watchers)
{
    if (!watchers) return;
    for (leat__watcher *watcher; (watcher = watchers->list);) {
        watchers->list = watcher->next;
        leat__watcher_free(watcher);
    }
    leat__worker_free(&watchers->worker);
    pthread_mutex_destroy(&watchers->lock);
    free(watchers->wanted);
    free(watchers);
}
