/* A transaction is decided at once, and its markers then reach each log, and the group's offsets,
 * at different times. So a reader can see half of it, as on a real cluster. */
#include "broker.h"

#include "base/arena.h"
#include "group.h"
#include <stdio.h>
#include <stdlib.h>

#define TOPICS_MOST 24
#define OFFSET_RETENTION (2 * SECONDS)

static struct {
    broker_options options;
    leat_arena arena;
    broker_topic topics[TOPICS_MOST];
    size_t topic_count;
    broker_producer *producers;
} broker;

typedef struct marker {
    broker_transaction *transaction;
    broker_log *log; /* NULL: the log of the group's offsets. */
} marker;

static void *keep(size_t size)
{
    void *memory = leat__arena_array(&broker.arena, 1, size);
    SIM_CHECK(memory, "out of memory");
    return memory;
}

void broker_open(broker_options options)
{
    memset(&broker, 0, sizeof broker);
    broker.options = options;
}

void broker_close(void)
{
    for (size_t i = 0; i < broker.topic_count; i++)
        for (size_t p = 0; p < PARTITIONS_MOST; p++)
            free(broker.topics[i].logs[p].entries);
    leat__arena_release(&broker.arena);
}

void broker_later(int64_t delay, void (*fire)(void *), const void *bytes, size_t size)
{
    sim_timer *timer = keep(sizeof *timer);
    timer->fire = fire;
    timer->user = memcpy(keep(size), bytes, size);
    sim_timer_set(timer, delay);
}

broker_topic *broker_find(const char *topic)
{
    for (size_t i = 0; i < broker.topic_count; i++)
        if (strcmp(broker.topics[i].name, topic) == 0) return &broker.topics[i];
    return NULL;
}

broker_log *broker_log_of(const char *topic, int32_t partition)
{
    broker_topic *found = broker_find(topic);
    if (!found) return NULL;
    SIM_CHECK(partition >= 0 && partition < found->info.partitions, "'%s' has no partition %d",
              topic, partition);
    return &found->logs[partition];
}

broker_topic *broker_create(const char *topic, int32_t partitions)
{
    broker_topic *made = broker_find(topic);
    if (made) return made;
    SIM_CHECK(broker.topic_count < TOPICS_MOST && partitions > 0 && partitions <= PARTITIONS_MOST,
              "cannot make '%s' with %d partitions", topic, partitions);
    made = &broker.topics[broker.topic_count++];
    (void)snprintf(made->name, sizeof made->name, "%s", topic);
    made->info =
        (leat__topic_info){.partitions = partitions, .id = {{(uint8_t)broker.topic_count}}};
    for (int32_t p = 0; p < partitions; p++)
        made->logs[p] = (broker_log){.topic = made, .partition = p, .committed.offset = -1};
    return made;
}

bool broker_visible(const broker_entry *entry)
{
    return !entry->marker && (!entry->transaction || entry->transaction->committed);
}

leat_record broker_copy_record(leat_arena *arena, const leat_record *record)
{
    leat_record copy = {leat_arena_copy(arena, record->key), leat_arena_copy(arena, record->value),
                        record->timestamp_ms, NULL, record->header_count};
    if (record->header_count == 0) return copy;
    leat_header *headers = leat__arena_array(arena, record->header_count, sizeof *headers);
    SIM_CHECK(headers, "out of memory");
    for (size_t i = 0; i < record->header_count; i++)
        headers[i] = (leat_header){leat_arena_copy(arena, record->headers[i].name),
                                   leat_arena_copy(arena, record->headers[i].value)};
    copy.headers = headers;
    return copy;
}

static int64_t add_entry(broker_log *log, broker_entry entry)
{
    if ((size_t)log->end == log->capacity) {
        log->capacity = log->capacity ? log->capacity * 2 : 64;
        broker_entry *entries = realloc(log->entries, log->capacity * sizeof *entries);
        SIM_CHECK(entries, "out of memory");
        log->entries = entries;
    }
    log->entries[log->end++] = entry;
    int64_t before = log->stable;
    while (log->stable < log->end && !log->entries[log->stable].undecided)
        log->stable++;
    if (log->stable != before) broker.options.on_readable(log);
    return log->end - 1;
}

static void time_out(void *user)
{
    broker_producer *producer = user;
    sim_note("broker: the transaction of %s times out", producer->id);
    broker_fence(producer);
}

broker_producer *broker_producer_of(const char *transactional_id)
{
    broker_producer *producer = broker.producers;
    while (producer && strcmp(producer->id, transactional_id) != 0)
        producer = producer->next;
    if (producer) return producer;
    producer = keep(sizeof *producer);
    (void)snprintf(producer->id, sizeof producer->id, "%s", transactional_id);
    producer->timeout = (sim_timer){.fire = time_out, .user = producer};
    producer->next = broker.producers;
    return broker.producers = producer;
}

static broker_transaction *open_transaction(broker_producer *producer)
{
    if (producer->open) return producer->open;
    producer->open = keep(sizeof *producer->open);
    producer->open->producer = producer;
    sim_timer_set(&producer->timeout, broker.options.transaction_timeout);
    return producer->open;
}

static broker_write *add_write(broker_producer *producer, broker_log *log, int64_t entry)
{
    broker_transaction *transaction = open_transaction(producer);
    broker_write *write = keep(sizeof *write);
    write->log = log;
    write->entry = entry;
    *(transaction->writes ? &transaction->last_write->next : &transaction->writes) = write;
    return transaction->last_write = write;
}

int64_t broker_append(broker_log *log, broker_producer *producer, const leat_record *record)
{
    if (producer) add_write(producer, log, log->end);
    return add_entry(log, (broker_entry){.record = broker_copy_record(&broker.arena, record),
                                         .transaction = producer ? producer->open : NULL,
                                         .undecided = producer != NULL});
}

leat__outcome broker_add_offsets(broker_producer *producer, const leat__identity *identity,
                                 const leat__place *places, size_t count)
{
    broker_transaction *transaction = open_transaction(producer);
    leat__outcome outcome = group_check_commit(identity);
    if (outcome != LEAT__DONE) return outcome;
    (void)snprintf(transaction->member_id, NAME_BYTES, "%.95s", identity->member_id);
    for (size_t i = 0; i < count; i++) {
        broker_log *log = broker_log_of(places[i].topic, places[i].partition);
        broker_offset *offset = &add_write(producer, log, -1)->offset;
        *offset = (broker_offset){.offset = places[i].offset, .transaction = transaction};
        memcpy(offset->metadata, places[i].metadata, sizeof offset->metadata);
        log->pending_offsets++;
    }
    return LEAT__DONE;
}

static broker_log *marked_log(const broker_write *write)
{
    return write->entry < 0 ? NULL : write->log;
}

static void write_marker(void *user)
{
    const marker *due = user;
    for (broker_write *write = due->transaction->writes; write; write = write->next) {
        if (marked_log(write) != due->log) continue;
        if (due->log) {
            due->log->entries[write->entry].undecided = false;
            continue;
        }
        if (!write->log) continue;
        write->log->pending_offsets--;
        if (due->transaction->committed) write->log->committed = write->offset;
    }
    if (due->log) add_entry(due->log, (broker_entry){.marker = true});
    due->transaction->producer->markers_due--;
}

static void decide(broker_producer *producer, bool commit)
{
    broker_transaction *transaction = producer->ended = producer->open;
    producer->open = NULL;
    sim_timer_cancel(&producer->timeout);
    transaction->committed = commit;
    transaction->ended_at = sim_now();
    if (commit) broker.options.on_commit(transaction);
    for (broker_write *write = transaction->writes; write; write = write->next) {
        if (write->marked) continue;
        marker due = {transaction, marked_log(write)};
        for (broker_write *other = write; other; other = other->next)
            other->marked |= marked_log(other) == due.log;
        producer->markers_due++;
        broker_later(sim_between(0, sim_chance(1) ? 200 * MS : 3 * MS), write_marker, &due,
                     sizeof due);
    }
}

void broker_fence(broker_producer *producer)
{
    if (producer->open) decide(producer, false);
    producer->ended = NULL;
    producer->epoch++;
}

leat__outcome broker_end(broker_producer *producer, int32_t epoch, bool commit)
{
    if (epoch != producer->epoch) return LEAT__FENCED;
    if (producer->open) decide(producer, commit);
    return producer->ended && producer->ended->committed == commit ? LEAT__DONE : LEAT__FAILED;
}

/* Real retention is days, by when no live producer can still be asking how its commit ended. */
static bool may_expire(const broker_log *log)
{
    const broker_transaction *transaction = log->committed.transaction;
    return transaction && !log->pending_offsets &&
           sim_now() - transaction->ended_at > OFFSET_RETENTION &&
           (transaction->acknowledged || !group_has(transaction->member_id));
}

void broker_expire_offsets(void)
{
    for (size_t i = 0; i < broker.topic_count; i++) {
        for (int32_t p = 0; p < broker.topics[i].info.partitions; p++) {
            broker_log *log = &broker.topics[i].logs[p];
            if (!may_expire(log) || sim_chance(25)) continue;
            sim_note("broker: the offset of %s:%d expires", log->topic->name, p);
            log->committed = (broker_offset){.offset = -1};
        }
    }
}
