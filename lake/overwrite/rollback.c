/* Choosing the commit that a reset goes back to. Writers cut their input at slightly different
 * places, so a commit may have a row with a higher offset than one that came later. Only a commit
 * whose highest offsets all lie before the lowest of every later one will do: reading on from
 * between them gives each row once. */
#include "lake/overwrite/release.h"

#include "base/buf.h"
#include "lake/listing.h"
#include "lake/sink/positions.h"

#define OTHER_WAYS "choose overwrite or append for it"

typedef struct rolling {
    leat__release *release;
    const char *own_topic;
    leat__resumption *inputs;
    size_t count;
} rolling;

static leat_error *refuse(const char *reason, const char *fix)
{
    return leat_error_fix(
        leat_error_new(LEAT_ERR_TOPOLOGY, "it cannot be rolled back, since %s", reason), "%s", fix);
}

static bool has_name(const char *label, const char *name)
{
    size_t size = strlen(name);
    return strncmp(label, name, size) == 0 && (!label[size] || label[size] == LEAT__LABEL_MARK);
}

static bool has_label(const leat__resumption *input, const char *label)
{
    char room[LEAT__LABEL_BYTES];
    return strcmp(label, leat__topic_label(input->topic, input->topic_id, room).data) == 0;
}

/* A topic that was made again may have fewer partitions. */
static bool is_gone(const rolling *self, const char *label)
{
    for (size_t i = 0; i < self->count; i++)
        if (has_name(label, self->inputs[i].topic)) return !has_label(&self->inputs[i], label);
    return false;
}

static leat__resumption *input_at(const rolling *self, const Leat__Sink__Position *position)
{
    for (size_t i = 0; i < self->count; i++)
        if (self->inputs[i].partition == position->partition &&
            has_label(&self->inputs[i], position->topic))
            return &self->inputs[i];
    return NULL;
}

typedef struct comparison {
    bool is_ahead;    /* Some offset lies after where its input goes on. */
    bool is_unplaced; /* Some offset is in no input. */
    bool is_gone;     /* Some offset is of an earlier topic, or lies past its input's end. */
    bool failed;
} comparison;

static comparison compare(const rolling *self, const char *offsets, bool lowers)
{
    leat__positions positions = {0};
    leat__positions_read(&positions, leat_text(offsets));
    comparison found = {.failed = positions.arena.failed};
    for (size_t i = 0; i < positions.count; i++) {
        const Leat__Sink__Position *position = positions.items[i];
        leat__resumption *input = input_at(self, position);
        found.is_unplaced |= !input && strcmp(position->topic, self->own_topic) != 0;
        found.is_gone |=
            input ? position->next_offset > input->end : is_gone(self, position->topic);
        found.is_ahead |= input && position->next_offset > input->offset;
        if (lowers && input && position->next_offset < input->offset)
            input->offset = position->next_offset;
    }
    leat__positions_release(&positions);
    return found;
}

static leat_error *check_table(const rolling *self)
{
    leat__release *release = self->release;
    if (leat_lake_property(release->table, "hoodie.table.recordkey.fields"))
        return refuse("it has a key", OTHER_WAYS);
    for (size_t i = 0; i < release->inventory.commit_count; i++) {
        const leat__commit_notes *notes = &release->inventory.commits[i].notes;
        comparison highest = compare(self, notes->offsets, false);
        if (highest.is_gone)
            return refuse("it has rows of an input that has been made again", OTHER_WAYS);
        if (highest.is_unplaced || compare(self, notes->firsts, false).is_unplaced)
            return refuse("its rows do not come straight from the inputs' records", OTHER_WAYS);
    }
    leat__listing staged;
    leat_error *error =
        leat__list(release->objects, LEAT__STAGING_FOLDER, &release->arena, &staged);
    if (error || !staged.count) return error;
    return refuse("the sink has rows that it has not published",
                  "run the application with `run --until committed` first");
}

static leat_error *keep(const rolling *self, const leat__kept_commit *commit)
{
    leat__release *release = self->release;
    leat__positions resumed = {0};
    char room[LEAT__LABEL_BYTES];
    for (const leat__resumption *input = self->inputs; input < self->inputs + self->count; input++)
        leat__positions_reach(&resumed, leat__topic_label(input->topic, input->topic_id, room),
                              input->partition, input->offset);
    leat_buf text = leat_arena_buf(&release->arena);
    leat__positions_write(&resumed, &text);
    release->kept = leat__arena_string(&release->arena, commit->time);
    release->notes = leat__commit_notes_keep(commit->notes, NULL, &release->arena);
    release->notes.firsts = leat__buf_string(&text);
    bool failed = resumed.arena.failed || release->arena.failed;
    leat__positions_release(&resumed);
    return failed ? leat_error_no_memory() : NULL;
}

leat_error *leat__release_roll_back(leat__release *release, const char *own_topic,
                                    leat__resumption *inputs, size_t count)
{
    const rolling self = {release, own_topic, inputs, count};
    const leat__inventory *inventory = &release->inventory;
    leat_error *error = check_table(&self);
    if (error) return error;
    const leat__kept_commit *latest = leat__inventory_latest(inventory);
    /* An interrupted reset has chosen already. */
    bool failed =
        leat__is_released(&latest->notes) && compare(&self, latest->notes.firsts, true).failed;
    for (size_t i = inventory->commit_count; i-- > 0 && !failed;) {
        const leat__kept_commit *commit = &inventory->commits[i];
        if (strcmp(commit->time, leat__inventory_oldest(inventory)) < 0) break;
        comparison highest = compare(&self, commit->notes.offsets, false);
        if (!highest.is_ahead && !highest.failed) return keep(&self, commit);
        if (commit->effect == LEAT__EFFECT_CLUSTER) continue;
        if (commit->action == LEAT__ACTION_REPLACECOMMIT || !*commit->notes.firsts)
            return refuse("rows have been overwritten, erased or imported since that time",
                          "give a later time, or " OTHER_WAYS);
        failed = highest.failed || compare(&self, commit->notes.firsts, true).failed;
    }
    if (failed) return leat_error_no_memory();
    return refuse("no commit that it still has holds just the rows before that time",
                  "give a later time, or " OTHER_WAYS);
}
