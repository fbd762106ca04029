/* Random histories, checked against arrays. The model has one array per layer; a value is known by
 * its stamp, from which its bytes and its timestamp follow. */
#include "fixture.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    STORES = 2,
    KEYS = 240,
    LONGEST_KEY = 160,
    LONGEST_VALUE = 700,
    KEPT_READS = 64
};

typedef struct layer {
    uint32_t stamps[STORES][KEYS]; /* 0: absent. */
    int changes[STORES][KEYS];     /* The open epoch's keys, in order. */
    int change_count[STORES];
} layer;

typedef struct world {
    uint64_t first_seed;
    uint64_t seed;
    char key_bytes[KEYS][LONGEST_KEY];
    leat_bytes keys[KEYS]; /* In order. */
    test_node node;
    test_copy copy;
    leat_store *stores[STORES];
    test_log log;
    test_log sealed_records;
    layer open, sealed, committed;
    bool has_sealed;
    uint64_t sequence;
    uint32_t last_stamp;

    /* Reads of this unit of work, which must stay valid until it ends. */
    leat_bytes read_values[KEPT_READS];
    uint32_t read_stamps[KEPT_READS];
    size_t read_count;
} world;

/* One is a prefix of the other, as their keys on the disk must not be. */
static const char *const store_names[STORES] = {"s", "s\1"};

#define CHECK(w, condition)                                                                        \
    do {                                                                                           \
        if (!(condition)) cr_assert_fail("seed %d: %s", (int)(w)->first_seed, #condition);         \
    } while (0)

static int pick(world *w, int limit)
{
    return (int)random_below(&w->seed, (uint64_t)limit);
}

static int compare_bytes(const void *a, const void *b)
{
    return leat_bytes_compare(*(const leat_bytes *)a, *(const leat_bytes *)b);
}

/** Distinct keys with awkward bytes, many the prefix of another, and some very long. */
static void make_keys(world *w)
{
    static const char digits[] = {0, 1, 'a', (char)0xff};
    for (int i = 0; i < KEYS; i++) {
        size_t size = i % 3 == 1 ? 7 : i % 3 == 2 ? 140 : 0;
        memset(w->key_bytes[i], 'k', size);
        for (int rest = i / 3; rest; rest = (rest - 1) / 4)
            w->key_bytes[i][size++] = digits[(rest - 1) % 4];
        w->keys[i] = (leat_bytes){w->key_bytes[i], size};
    }
    qsort(w->keys, KEYS, sizeof *w->keys, compare_bytes);
}

static leat_bytes value_of(uint32_t stamp, char space[LONGEST_VALUE])
{
    size_t size = stamp % 11 == 0 ? stamp * 31 % LONGEST_VALUE : stamp * 7 % 40;
    for (size_t i = 0; i < size; i++)
        space[i] = (char)((stamp >> (i % 3 * 8)) + i);
    return stamp ? (leat_bytes){space, size} : LEAT_NULL;
}

static int64_t timestamp_of(uint32_t stamp)
{
    return stamp % 13 == 0 ? INT64_MIN : stamp % 17 == 0 ? INT64_MAX : WALL_MS + stamp / 2;
}

static bool is_value(leat_bytes value, uint32_t stamp)
{
    char space[LONGEST_VALUE];
    return leat_bytes_equal(value, value_of(stamp, space));
}

static void check_entry(world *w, const leat_entry *entry, int key, uint32_t stamp)
{
    CHECK(w, leat_bytes_equal(entry->key, w->keys[key]));
    CHECK(w, is_value(entry->value, stamp));
    CHECK(w, !stamp || entry->timestamp_ms == timestamp_of(stamp));
    if (w->read_count == KEPT_READS) return;
    w->read_values[w->read_count] = entry->value;
    w->read_stamps[w->read_count++] = stamp;
}

static void write_key(world *w, int store, int key)
{
    char space[LONGEST_VALUE];
    uint32_t stamp = pick(w, 3) ? ++w->last_stamp : 0;
    leat_entry entry = {w->keys[key], value_of(stamp, space), timestamp_of(stamp)};
    leat_store_put_entry(w->stores[store], &entry);
    w->open.stamps[store][key] = stamp;
    for (int i = 0; i < w->open.change_count[store]; i++)
        if (w->open.changes[store][i] == key) return;
    w->open.changes[store][w->open.change_count[store]++] = key;
}

static void read_key(world *w, int store, int key)
{
    leat_entry entry = leat_store_get_entry(w->stores[store], w->keys[key]);
    check_entry(w, &entry, key, w->open.stamps[store][key]);
}

static void check_changes(world *w, int store)
{
    leat_iterator *iterator = leat_store_changes(w->stores[store]);
    leat_entry entry = {0};
    for (int i = 0; i < w->open.change_count[store]; i++) {
        int key = w->open.changes[store][i];
        CHECK(w, leat_iterator_next(iterator, &entry));
        check_entry(w, &entry, key, w->open.stamps[store][key]);
    }
    CHECK(w, !leat_iterator_next(iterator, &entry));
}

static leat_iterator *open_range(world *w, int store, int *from, int *to)
{
    *from = pick(w, KEYS);
    if (pick(w, 3)) {
        *to = pick(w, KEYS + KEYS / 4);
        if (*to > KEYS) *to = KEYS;
        if (!pick(w, 5)) *from = 0;
        return leat_store_range(w->stores[store], *from ? w->keys[*from] : LEAT_NULL,
                                *to < KEYS ? w->keys[*to] : LEAT_NULL);
    }
    leat_bytes prefix = w->keys[*from];
    for (*to = *from; *to < KEYS; ++*to)
        if (w->keys[*to].size < prefix.size || memcmp(w->keys[*to].data, prefix.data, prefix.size))
            break;
    return leat_store_prefix(w->stores[store], prefix);
}

/** While it runs, the store is written, flushed and scanned again. */
static void scan(world *w, int store, bool disturbed)
{
    int key, end;
    bool added[KEYS] = {0};
    leat_iterator *iterator = open_range(w, store, &key, &end);
    for (leat_entry entry;; key++) {
        bool more = leat_iterator_next(iterator, &entry);
        for (; key < end && !(more && leat_bytes_equal(entry.key, w->keys[key])); key++)
            CHECK(w, !w->open.stamps[store][key] || added[key]);
        if (!more) return;
        CHECK(w, key < end && w->open.stamps[store][key]);
        check_entry(w, &entry, key, w->open.stamps[store][key]);

        int disturbance = disturbed ? pick(w, 100) : 100;
        int near = (key + pick(w, 5) + KEYS - 1) % KEYS;
        if (disturbance < 20) {
            added[near] |= !w->open.stamps[store][near];
            write_key(w, store, near);
        } else if (disturbance < 22) {
            scan(w, store, false);
        } else if (disturbance < 23) {
            MUST(leat__state_flush(w->copy.state));
        }
    }
}

static void run_unit(world *w, bool scans)
{
    layer marked = w->open;
    size_t mark = 0;
    for (int steps = pick(w, 12); steps > 0; steps--) {
        int store = pick(w, STORES);
        int key = pick(w, 2) ? pick(w, KEYS) : pick(w, 6);
        int action = pick(w, 100);
        if (action < 45) {
            if (pick(w, 2)) read_key(w, store, key);
            write_key(w, store, key);
        } else if (action < 80) {
            read_key(w, store, key);
        } else if (action < 85) {
            mark = leat__state_mark(w->copy.state);
            marked = w->open;
        } else if (action < 92) {
            leat__state_undo(w->copy.state, mark);
            w->open = marked;
        } else if (action < 95) {
            check_changes(w, store);
        } else if (scans) {
            scan(w, store, pick(w, 2));
        }
    }
    MUST(w->copy.access.error);
    for (; w->read_count; w->read_count--)
        CHECK(w, is_value(w->read_values[w->read_count - 1], w->read_stamps[w->read_count - 1]));
    leat__state_settle(w->copy.state);
}

/** Page by page, which gives just what is committed whatever the other layers hold. */
static void check_query_scan(world *w, leat__state *state)
{
    int store = pick(w, STORES), key = pick(w, 2) ? pick(w, KEYS) : 0;
    int end = key + pick(w, KEYS - key + 1);
    leat_arena *arena = leat_arena_new();
    for (leat_bytes from = w->keys[key]; from.data;) {
        leat__scan page = {.from = from,
                           .to = end < KEYS ? w->keys[end] : LEAT_NULL,
                           .most = 1 + (size_t)pick(w, 60),
                           .most_bytes = 1 + (size_t)pick(w, 5000),
                           .arena = arena};
        MUST(leat__state_scan(state, store_names[store], &page));
        CHECK(w, page.count <= page.most && page.position.sequence == w->sequence);
        for (size_t i = 0; i < page.count; i++, key++) {
            while (key < end && !w->committed.stamps[store][key])
                key++;
            CHECK(w, key < end && leat_bytes_equal(page.entries[i].key, w->keys[key]));
            CHECK(w, is_value(page.entries[i].value, w->committed.stamps[store][key]));
        }
        CHECK(w, !page.next.data || leat_bytes_compare(page.next, from) > 0);
        from = page.next;
    }
    for (; key < end; key++)
        CHECK(w, !w->committed.stamps[store][key]);
    leat_arena_free(arena);
}

static void check_queries(world *w, leat__state *state, int step)
{
    leat__reading reading = {0};
    for (int i = pick(w, step); i < STORES * KEYS; i += step) {
        MUST(leat__state_read(state, store_names[i / KEYS], w->keys[i % KEYS], &reading));
        CHECK(w, is_value(reading.found ? leat_buf_bytes(&reading.value) : LEAT_NULL,
                          w->committed.stamps[i / KEYS][i % KEYS]));
        CHECK(w, reading.position.sequence == w->sequence);
        CHECK(w, reading.position.next_offset == (int64_t)w->log.count);
        CHECK(w, !w->sequence || leat_bytes_equal(leat_buf_bytes(&reading.progress),
                                                  (leat_bytes){&w->sequence, sizeof w->sequence}));
    }
    leat_buf_free(&reading.value);
    leat_buf_free(&reading.progress);
    if (w->node.folder[0] || w->node.disk) check_query_scan(w, state);
}

static void advance_epoch(world *w)
{
    if (!w->has_sealed) {
        uint64_t sequence = w->sequence + 1;
        copy_seal(&w->copy, (leat_bytes){&sequence, sizeof sequence}, 100 + (size_t)pick(w, 2000),
                  &w->sealed_records);
        memset(w->open.change_count, 0, sizeof w->open.change_count);
        w->sealed = w->open;
        CHECK(w, leat__state_open_bytes(w->copy.state) == 0);
    } else {
        for (size_t i = 0; i < w->sealed_records.count; i++)
            log_append(&w->log, leat_buf_bytes(&w->sealed_records.records[i]));
        log_free(&w->sealed_records);
        leat__state_commit(w->copy.state, (int64_t)w->log.count);
        w->committed = w->sealed;
        w->sequence++;
    }
    w->has_sealed = !w->has_sealed;
}

static void forget_epochs(world *w)
{
    log_free(&w->sealed_records);
    w->open = w->committed;
    w->has_sealed = false;
}

static void restore(world *w, test_copy *copy, const char *name)
{
    copy_open(copy, &w->node, name);
    size_t offset = (size_t)leat__state_position(copy->state, NULL).next_offset;
    for (offset -= (size_t)pick(w, offset < 9 ? (int)offset + 1 : 9); offset < w->log.count;) {
        MUST(copy_apply(copy, &w->log, offset++));
        if (!pick(w, 100)) MUST(leat__state_flush(copy->state));
    }
    check_queries(w, copy->state, 1);
}

static void start_copy(world *w)
{
    restore(w, &w->copy, "active");
    for (int i = 0; i < STORES; i++)
        w->stores[i] = copy_store(&w->copy, store_names[i]);
}

static void flush_to_full_disk(world *w)
{
    memory_disk_set_full(w->node.disk, true);
    leat_error *error = leat__state_flush(w->copy.state);
    CHECK(w, !error || leat_error_get_code(error) == LEAT_ERR_IO);
    leat_error_free(error);
    memory_disk_set_full(w->node.disk, false);
}

static void crash(world *w)
{
    if (w->node.disk) {
        memory_disk_set_power(w->node.disk, false);
        MUST(leat__state_flush(w->copy.state));
    }
    copy_close(&w->copy);
    if (w->node.disk) memory_disk_set_power(w->node.disk, true);
    forget_epochs(w);
    start_copy(w);
}

static void run_history(disk_kind kind, uint64_t seed, int steps)
{
    static const size_t memory_sizes[] = {1, 30000, 100000, 64 * MEGABYTE};
    world *w = calloc(1, sizeof *w);
    if (!w) abort();
    w->first_seed = w->seed = seed;
    make_keys(w);
    w->node = node_open(kind, memory_sizes[seed % 4]);
    start_copy(w);

    for (int step = 0; step < steps; step++) {
        int action = pick(w, 1000);
        if (action < 600) {
            run_unit(w, step > steps / 8);
        } else if (action < 800) {
            advance_epoch(w);
        } else if (action < 840) {
            MUST(leat__state_flush(w->copy.state));
        } else if (action < 920) {
            leat__state_tidy(w->copy.state);
        } else if (action < 935) {
            leat__state_discard(w->copy.state);
            forget_epochs(w);
        } else if (action < 938) {
            crash(w);
        } else if (action < 960 && w->node.disk) {
            flush_to_full_disk(w);
        } else {
            check_queries(w, w->copy.state, 17);
        }
    }
    test_copy standby;
    restore(w, &standby, "standby");
    cr_assert_gt(w->sequence, 10);

    copy_close(&standby);
    copy_close(&w->copy);
    node_close(&w->node);
    log_free(&w->log);
    log_free(&w->sealed_records);
    free(w);
}

Test(model, agrees_with_no_disk)
{
    for (uint64_t seed = 0; seed < 4; seed++)
        run_history(NO_DISK, seed, 1500);
}

Test(model, agrees_on_a_memory_disk)
{
    for (uint64_t seed = 100; seed < 124; seed++)
        run_history(MEMORY_DISK, seed, 1500);
}

Test(model, agrees_on_rocksdb)
{
    for (uint64_t seed = 200; seed < 204; seed++)
        run_history(ROCKS_DISK, seed, 600);
}
