/* Publishing a round as one commit. The round was decided in Kafka, so it is never undone: whoever
 * comes next finishes it. Every step may be repeated, and by a node that was replaced long ago.
 *
 *   1. Stage the instant's files, under names of this attempt's own.
 *   2. See that the round's files are still in staging, so that some later step 4 is yet to come.
 *   3. Copy them all into the table: the pending instant, the round's files, and last the commit.
 *   4. Empty the staging folder up to this round.
 *
 * Only step 1 makes anything from nothing. So a late repeat can bring back neither a file that has
 * been cleaned nor an instant that has been trimmed, which would hide rows from readers. Step 4
 * also removes what writers staged for epochs that never committed: no later one can name this
 * round.
 *
 * A table with no key may be clustered meanwhile, so there a round first takes its turn. */
#include "base/buf.h"
#include "base/error.h"
#include "base/text.h"
#include "lake/cluster/background.h"
#include "lake/listing.h"
#include "lake/mirror/mirror.h"
#include "lake/sink/events.h"
#include "lake/sink/imported.h"
#include "lake/sink/owner.h"
#include "lake/sink/receipts.h"
#include "lake/upkeep/cleaner.h"
#include "lake/upkeep/turn.h"
#include "lake/upkeep/workshop.h"

#include <stdlib.h>
#include <xxhash.h>

#define TEMPORARY_PREFIX ".hoodie/.temp/leat"
#define KNOWN_PARTITIONS 4096

typedef struct publisher {
    const leat__lake *lake;
    leat_objects *table;
    leat_buf identity; /* Of the table's commits. Empty until it has been claimed. */
    leat__inventory inventory;
    leat__mirrors mirrors;
    leat__events events;
    leat__background clustering;
    XXH128_hash_t known[KNOWN_PARTITIONS]; /* Some of those that have their marker file. */
} publisher;

/* One call. */
typedef struct publishing {
    publisher *self;
    const leat_publication *publication;
    char instant[LEAT__INSTANT_BYTES];
    bool yields; /* The command is clustering the table. */
    leat_arena arena;
} publishing;

static const char *instant_file(publishing *release, const char *time, leat__instant_state state)
{
    bool is_delta = leat__lake_merges_on_read(release->self->lake);
    return leat__instant_file(&release->arena, time,
                              is_delta ? LEAT__ACTION_DELTACOMMIT : LEAT__ACTION_COMMIT, state);
}

static const char *operation_of(const leat__lake *lake)
{
    return lake->spec.key_count ? "UPSERT" : "INSERT";
}

static const leat__kept_commit *latest_commit(const publishing *release)
{
    return leat__inventory_latest(&release->self->inventory);
}

static bool is_committed(const publishing *release)
{
    return strcmp(latest_commit(release)->notes.round, release->instant) >= 0;
}

static leat_error *stage(publishing *release, const char *role, const leat_buf *content,
                         const char **name)
{
    *name = leat_arena_printf(&release->arena, LEAT__STAGING_FOLDER "%s-publisher-%s-%s",
                              release->instant, release->publication->attempt, role)
                .data;
    if (!*name || content->failed) return leat_error_no_memory();
    return leat_objects_put(release->self->table, *name, leat_buf_bytes(content));
}

static leat_error *explain_absence(leat_error *error)
{
    if (leat_error_get_code(error) != LEAT_ERR_NOT_FOUND) return error;
    return leat_error_fix(leat__error_recode(error, LEAT_ERR_DATA_LOSS),
                          "unless another node has just published it, put it back");
}

static leat_error *bring_in(publishing *release, const char *staged, const char *path)
{
    if (!path) return leat_error_no_memory();
    return explain_absence(leat_objects_copy(release->self->table, staged, path));
}

static leat_error *read_timeline(const publishing *release)
{
    return leat__inventory_update(&release->self->inventory, release->self->table);
}

/* Readers would take the files of an unfinished first commit as committed, so an empty one comes
 * before them. Its step 2 is to see that the timeline is still empty. */
static leat_error *start_timeline(publishing *release)
{
    const leat__lake *lake = release->self->lake;
    char time[LEAT__INSTANT_BYTES];
    leat__instant_format(release->publication->time_ms - 1000, time);
    leat__commit_notes notes = {.schema = lake->declared_schema,
                                .identity = release->publication->identity};
    leat_buf content = leat_arena_buf(&release->arena);
    leat__commit_write(notes, &(leat__commit_facts){.operation = operation_of(lake)}, &content);
    const char *staged = NULL;
    leat_error *error = stage(release, "first", &content, &staged);
    if (error || (error = read_timeline(release)) || latest_commit(release)) return error;
    return bring_in(release, staged, instant_file(release, time, LEAT__INSTANT_COMPLETED));
}

static bool is_foreign(const publishing *release, const leat__instant *instant)
{
    const leat__kept_commit *latest = latest_commit(release);
    if (leat__is_own_clean(instant) || instant->action == LEAT__ACTION_SAVEPOINT) return false;
    if (!latest) return true;
    if (leat__follows_round(instant))
        return !leat__is_commit(instant) &&
               strncmp(instant->time, latest->time, LEAT__SECOND_DIGITS) > 0;
    if (strlen(instant->time) != LEAT__SECOND_DIGITS ||
        (instant->action != LEAT__ACTION_COMMIT && instant->action != LEAT__ACTION_DELTACOMMIT))
        return true;
    return strcmp(instant->time, latest->time) > 0 && strcmp(instant->time, release->instant) < 0;
}

static leat_error *check_timeline(const publishing *release)
{
    leat_objects *table = release->self->table;
    const leat_publication *publication = release->publication;
    const leat__timeline *timeline = &release->self->inventory.timeline;
    const leat__kept_commit *latest = latest_commit(release);
    for (size_t i = 0; i < timeline->count; i++)
        if (is_foreign(release, &timeline->instants[i]))
            return leat__second_writer(table, "leat did not make the instant %s",
                                       timeline->instants[i].time);
    if (latest && (strcmp(latest->notes.identity, release->self->identity.data) != 0 ||
                   (*latest->notes.heir && !leat__is_heir(&latest->notes, publication))))
        return leat__second_writer(table, "this sink did not make the commit %s", latest->time);

    if (latest && leat__is_released(&latest->notes)) return NULL;
    char previous[LEAT__INSTANT_BYTES] = "";
    if (publication->previous_ms) leat__instant_format(publication->previous_ms, previous);
    const char *round = latest ? latest->notes.round : "";
    if (latest && !*round && *latest->notes.previous && strcmp(latest->time, release->instant) >= 0)
        return leat_error_fix(
            leat_error_new(LEAT_ERR_DATA_LOSS, "the import %s is dated after the round %s",
                           latest->time, release->instant),
            "set right the clock of the machine that imported it, and import it again");
    if (strcmp(round, previous) == 0 || strcmp(round, release->instant) >= 0) return NULL;
    return leat_error_fix(leat_error_new(LEAT_ERR_DATA_LOSS,
                                         "the last commit in %s is '%s', and should be '%s'",
                                         leat_objects_url(table), round, previous),
                          "put back the table, or the application's state, as it was");
}

static leat_error *open_table(publishing *release)
{
    publisher *self = release->self;
    leat_error *error = NULL;
    if (!self->identity.size && self->lake->is_imported)
        error = leat__imported_check(self->lake, self->table, &self->inventory);
    if (!error && !self->identity.size)
        error =
            leat__owner_claim_table(self->lake, self->table, release->publication, &self->identity);
    if (error || (error = read_timeline(release)) || (error = check_timeline(release)))
        return error;
    if (latest_commit(release) || (error = start_timeline(release)) ||
        (error = read_timeline(release)))
        return error;
    if (latest_commit(release)) return NULL;
    return leat_error_new(LEAT_ERR_UNAVAILABLE, "its first commit is not listed yet");
}

/* Spark skips a folder that lacks this file. */
static leat_error *mark_partition(publishing *release, const char *partition)
{
    publisher *self = release->self;
    XXH128_hash_t hash = XXH3_128bits(partition, strlen(partition));
    XXH128_hash_t *known = &self->known[hash.low64 % KNOWN_PARTITIONS];
    if (XXH128_isEqual(*known, hash)) return NULL;
    leat_bytes name = leat_arena_printf(&release->arena, "%s%s.hoodie_partition_metadata",
                                        partition, *partition ? "/" : "");
    leat_bytes content = leat_arena_printf(&release->arena, "commitTime=%s\npartitionDepth=%zu\n",
                                           release->instant, self->lake->spec.partition_count);
    if (release->arena.failed) return leat_error_no_memory();
    bool created = false;
    leat_error *error = leat_objects_create(self->table, name.data, content, &created);
    if (!error) *known = hash;
    return error;
}

/* A round with no files is unswept while it has no commit. */
static leat_error *check_unswept(publishing *release, const leat__commit_facts *facts)
{
    if (!facts->file_count) {
        leat_error *error = read_timeline(release);
        if (error || (latest_commit(release) && !is_committed(release))) return error;
        return leat_error_new(LEAT_ERR_UNAVAILABLE, "another node has just published it");
    }
    leat_buf byte = leat_arena_buf(&release->arena);
    return explain_absence(
        leat_objects_get(release->self->table, facts->files[0]->file->staged, 0, 1, &byte));
}

static leat_error *take_turn(publishing *release)
{
    publisher *self = release->self;
    leat__turn_result result = LEAT__TURN_PASSED;
    leat_error *error = NULL;
    while (!error && result == LEAT__TURN_PASSED && !is_committed(release))
        error = leat__turn_take(self->table, &self->inventory, release->instant, NULL, 0, &result);
    if (error || result != LEAT__TURN_HELD) return error;
    return leat__second_writer(self->table, "another round has the turn after the commit %s",
                               latest_commit(release)->time);
}

static leat_error *commit(publishing *release)
{
    const leat__lake *lake = release->self->lake;
    const leat__kept_commit *latest = latest_commit(release);
    leat__commit_notes notes = latest->notes;
    leat__commit_facts facts = {.operation = operation_of(lake)};
    leat_error *error = leat__receipts_read(release->publication, &release->arena, &notes, &facts);
    if (error) return error;
    notes.round = release->instant;
    notes.previous = latest->time;
    notes.order = "";
    if (*notes.heir) notes.heir = release->publication->identity;
    leat__file_shape shape = leat__file_shape_for(lake);
    if (!lake->spec.key_count) notes.shape = leat__file_shape_text(&shape, &release->arena);
    notes.earliest = leat__choose_earliest(&release->self->inventory, release->publication->time_ms,
                                           lake->retention_ms, lake->oldest_ms);
    leat_buf content = leat_arena_buf(&release->arena), nothing = {0};
    leat__commit_write(notes, &facts, &content);
    const char *staged = NULL, *blank = NULL;
    error = stage(release, "commit", &content, &staged);
    if (!error) error = stage(release, "blank", &nothing, &blank);
    if (!error) error = check_unswept(release, &facts);
    for (leat__instant_state state = 0; state < LEAT__INSTANT_COMPLETED && !error; state++)
        error = bring_in(release, blank, instant_file(release, release->instant, state));

    for (size_t i = 0; i < facts.file_count && !error; i++) {
        const Leat__Sink__Written *written = facts.files[i];
        if (!(error = mark_partition(release, written->partition)))
            error = bring_in(release, written->file->staged, written->file->path);
    }
    if (!error)
        error = bring_in(release, staged,
                         instant_file(release, release->instant, LEAT__INSTANT_COMPLETED));
    if (!error) error = read_timeline(release);
    if (error || (latest_commit(release) && is_committed(release))) return error;
    return leat_error_new(LEAT_ERR_UNAVAILABLE, "its commit is not listed yet");
}

static bool is_spent(const publishing *release, const char *name)
{
    const leat__inventory *inventory = &release->self->inventory;
    if (leat__starts_with(name, LEAT__TURNS_FOLDER)) return leat__turn_is_over(inventory, name);
    if (leat__starts_with(name, LEAT__WORKSHOPS_FOLDER))
        return leat__workshop_is_stale(inventory, name);
    return leat__starts_with(name, LEAT__STAGING_FOLDER) &&
           strncmp(name + strlen(LEAT__STAGING_FOLDER), release->instant, LEAT__SECOND_DIGITS) <= 0;
}

static leat_error *empty_staging(publishing *release)
{
    publisher *self = release->self;
    leat__listing found;
    leat_error *error = leat__list(self->table, TEMPORARY_PREFIX, &release->arena, &found);
    bool has_turn = false;
    for (const leat__listed *at = found.objects; !error && found.count--; at++) {
        if (is_spent(release, at->name)) {
            error = leat_objects_delete(self->table, at->name);
            continue;
        }
        has_turn |= leat__starts_with(at->name, LEAT__TURNS_FOLDER);
        release->yields |= strstr(at->name, LEAT__COMMAND_MARK) != NULL;
    }
    return error || !has_turn ? error : leat__turn_finish(self->table, &self->inventory);
}

static leat_error *publish(const leat_publication *publication, void *user)
{
    publisher *self = user;
    publishing release = {.self = self, .publication = publication};
    leat__instant_format(publication->time_ms, release.instant);
    leat_error *error = open_table(&release);
    if (!error && publication->receipt_count && !self->lake->spec.key_count)
        error = take_turn(&release);
    if (!error && publication->receipt_count && !is_committed(&release)) error = commit(&release);
    if (!error) error = empty_staging(&release);
    if (!error)
        error = leat__background_turn(&self->clustering, self->lake, self->table, &self->inventory,
                                      publication, release.yields);
    if (!error) error = leat__mirrors_update(&self->mirrors, self->table, &self->inventory);
    if (!error) error = leat__clean(self->table, &self->inventory);
    if (!error)
        error = leat__events_gather(&self->events, self->lake, self->table, &self->inventory,
                                    publication);
    leat__arena_release(&release.arena);
    return leat__lake_error(self->lake, error);
}

static leat_bytes published(leat_context *context, const leat_publication *publication, void *user)
{
    publisher *self = user;
    leat__background_start(&self->clustering, context, self->lake);
    return leat__events_forward(&self->events, context, publication);
}

static leat_error *open_publisher(void *user, void **out)
{
    publisher *self = calloc(1, sizeof *self);
    if (!self) return leat_error_no_memory();
    self->lake = user;
    self->mirrors.formats = self->lake->mirrors;
    leat_error *error = leat__lake_open_storage(self->lake, 0, &self->table);
    if (error)
        free(self);
    else
        *out = self;
    return leat__lake_error(user, error);
}

static void interrupt_publisher(void *user)
{
    leat_objects_interrupt(((publisher *)user)->table);
}

static void close_publisher(void *user)
{
    publisher *self = user;
    leat_buf_free(&self->identity);
    leat__background_release(&self->clustering);
    leat__events_release(&self->events);
    leat__mirrors_release(&self->mirrors);
    leat__inventory_release(&self->inventory);
    leat_objects_close(self->table);
    free(self);
}

void leat__describe_publisher(leat_two_phase *sink)
{
    sink->open_publisher = open_publisher;
    sink->publish = publish;
    sink->published = published;
    sink->interrupt_publisher = interrupt_publisher;
    sink->close_publisher = close_publisher;
}
