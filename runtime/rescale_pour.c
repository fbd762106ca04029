/* From the staging topic, which rescale_stage.c describes, into new changelogs. */
#include "runtime/rescale_private.h"

#include "runtime/shape.h"
#include "state/disk_format.h"
#include "state/pairs.h"
#include <inttypes.h>

typedef struct pourer {
    leat__rescaling *rescaling;
    leat__seeder *seeder;
    const leat__store_layout *store; /* Of the last entry. */
    leat_buf pairs;
    uint64_t bytes;
} pourer;

static leat_error *delete_old_topics(leat__rescaling *self, const Leat__RescaleMove *move)
{
    const leat__layout *old = self->old.layout;
    const leat__subtopology *subtopology =
        &old->subtopologies[leat__rescale_subtopology(old, move)];
    const leat__topic *changelog = &old->topics[subtopology->changelog];
    leat_error *error = NULL;
    if (leat__is_topic_id(move->changelog_id, changelog->id))
        error = leat__rescale_delete(self, changelog->name, changelog->id);
    for (size_t i = 0; i < subtopology->input_count && !error; i++) {
        const leat__topic *topic = &old->topics[subtopology->inputs[i]];
        if (topic->kind == LEAT__TOPIC_REPARTITION &&
            topic->partitions != self->wanted->topics[subtopology->inputs[i]].partitions)
            error = leat__rescale_delete(self, topic->name, topic->id);
    }
    return error;
}

/* The ledger is in no layout, and this build may lack a store that was staged. */
static bool meet_store(pourer *self, size_t subtopology, leat_bytes name)
{
    const leat__store_layout *store = self->store;
    if (store && store->subtopology == subtopology &&
        leat_bytes_equal(name, leat_text(store->name)))
        return true;
    leat_arena *arena = &self->rescaling->old.arena;
    self->store = leat__layout_store(leat__seeder_layout(self->seeder), name.data);
    if (self->store && self->store->subtopology == subtopology) return true;
    leat__store_layout *made = leat__arena_array(arena, 1, sizeof *made);
    if (!made) return false;
    *made = (leat__store_layout){.name = leat__arena_string(arena, name.data),
                                 .subtopology = subtopology};
    self->store = made;
    return made->name != NULL;
}

static leat_error *pour_pair(pourer *self, leat__pair pair)
{
    const Leat__Rescale *record = &self->rescaling->record;
    leat__unpacker in = leat__pairs_of(pair.key);
    uint64_t move = leat__varint_get(&in), partition = leat__varint_get(&in);
    leat_bytes name, key;
    leat__value value = {0};
    if (in.failed || move >= record->n_moves || partition > INT32_MAX ||
        !leat__disk_key_split((leat_bytes){in.next, in.left}, &name, &key) ||
        leat__stored_value(pair.value, &value) != LEAT_OK)
        return leat_error_new(LEAT_ERR_CORRUPT, "it is no entry that this release has staged");
    if (!meet_store(self, leat__rescale_subtopology(self->rescaling->wanted, record->moves[move]),
                    name))
        return leat_error_no_memory();
    return leat__seeder_put(self->seeder, self->store, (int32_t)partition, key, &value);
}

static leat_error *pour_record(const leat__message *message, void *user)
{
    pourer *self = user;
    self->bytes += message->record.value.size;
    leat_buf_append(&self->pairs, message->record.value);
    if (self->pairs.failed) return leat_error_no_memory();
    leat__unpacker in = leat__pairs_of(leat_buf_bytes(&self->pairs));
    size_t left = in.left;
    leat_error *error = NULL;
    for (leat__pair pair; !error && leat__pairs_next(&in, &pair); left = in.left)
        error = pour_pair(self, pair);
    if (left && left < self->pairs.size)
        memmove(self->pairs.data, self->pairs.data + self->pairs.size - left, left);
    self->pairs.size = left;
    return error;
}

static leat_error *pour_entries(pourer *self)
{
    leat__stopped *old = &self->rescaling->old;
    const char *topic = self->rescaling->topics[LEAT__TO_STAGING];
    uint64_t staged_bytes = self->rescaling->record.staged_bytes;
    leat__topic_info info = {0};
    leat__place *ends = NULL;
    leat_error *error = old->platform->describe_topic(old->platform, topic, &info);
    if (!error && info.partitions)
        error = leat__topic_offsets(old->platform, topic, info.partitions, LEAT__HIGH_WATERMARK,
                                    &old->arena, &ends);
    for (int32_t i = 0; !error && i < info.partitions && !self->pairs.size; i++)
        error = leat__read_through_to(&old->reading, (leat__place){topic, i, 0, ""}, ends[i].offset,
                                      pour_record, self);
    if (error || (self->bytes == staged_bytes && !self->pairs.size)) return error;
    return leat_error_fix(leat_error_new(LEAT_ERR_DATA_LOSS,
                                         "the topic '%s' has %" PRIu64
                                         " bytes, and not the %" PRIu64 " that were staged",
                                         topic, self->bytes, staged_bytes),
                          "put it back as it was, or start afresh with `leat reset`");
}

static leat_error *seed(leat__rescaling *self, leat__seeder *seeder)
{
    pourer pouring = {.rescaling = self, .seeder = seeder};
    leat_error *error = leat__outbox_check_plan(&self->outbox);
    if (!error) error = leat__seeder_begin(seeder);
    if (!error) error = pour_entries(&pouring);
    leat_buf_free(&pouring.pairs);
    for (size_t i = 0; i < self->record.n_moves && !error; i++)
        error = leat__rescale_seed_progress(self, self->record.moves[i], seeder);
    return error ? error : leat__seeder_finish(seeder);
}

leat_error *leat__rescale_pour(leat__rescaling *self, Leat__Shape ***shapes)
{
    leat__stopped *old = &self->old;
    bool *kept = leat__arena_array(&old->arena, old->layout->subtopology_count, sizeof *kept);
    if (!kept) return leat_error_no_memory();
    for (size_t i = 0; i < old->layout->subtopology_count; i++)
        kept[i] = true;
    leat_error *error = NULL;
    for (size_t i = 0; i < self->record.n_moves && !error; i++) {
        kept[leat__rescale_subtopology(old->layout, self->record.moves[i])] = false;
        error = delete_old_topics(self, self->record.moves[i]);
    }
    leat__seeder *seeder = NULL;
    if (!error)
        error =
            leat__seeder_open_part(self->topology, old->settings, (leat__log){0}, kept, &seeder);
    if (!error && leat__seeder_found(seeder) != LEAT__SEEDING_FINISHED) error = seed(self, seeder);
    if (!error && !(*shapes = leat__shapes_of(leat__seeder_layout(seeder), &old->arena)))
        error = leat_error_no_memory();
    leat__seeder_close(seeder);
    return error;
}

static bool is_replaced(const Leat__Rescale *record, const leat__shelf *shelf)
{
    for (size_t i = 0; i < record->n_moves; i++)
        if (leat__is_topic_id(record->moves[i]->changelog_id, shelf->changelog_id)) return true;
    return false;
}

leat_error *leat__rescale_clear_archive(leat__rescaling *self)
{
    leat__stopped *old = &self->old;
    const char *url = leat_settings_get(old->settings, "archive.url");
    if (!url) return NULL;
    leat__inventory all = {0};
    leat_error *error = old->objects ? NULL : leat_objects_open(url, NULL, &old->objects);
    if (!error)
        error = leat__inventory_take(old->objects, old->layout->application, &old->arena, &all);
    for (size_t i = 0; i < all.count && !error; i++)
        if (is_replaced(&self->record, &all.shelves[i]))
            error = leat__inventory_delete(&(leat__inventory){&all.shelves[i], .count = 1});
    return leat_error_wrap(error, "deleting the old state from the archive");
}
