/* Each format is a chain of numbered versions, and the next is created only if absent. So whoever
 * extends it has read the one before, and takes a step only towards a later commit.
 *
 * A process that slept for long may create a version whose number has expired since. Readers pass
 * over that, as there are newer ones, and so does its maker, who lists again before it deletes
 * anything. What is deleted is garbage for every later version too.
 *
 * The one object that is replaced is each format's hint of where to start, and storage cannot
 * compare and swap. So its writer lists before and after, and an idle update reads it again. */
#include "lake/mirror/format.h"

#include "base/error.h"
#include "base/setting_rules.h"
#include "lake/listing.h"

#define FORMAT_COUNT (sizeof all_formats / sizeof *all_formats)
#define MOST_LOOKS 24
#define MOST_LOOKS_AT_ONE_VERSION 3

static const leat__format *const all_formats[] = {&leat__iceberg_format, &leat__delta_format};

typedef leat_error *chore(const leat__format *format, leat__look *look, void *user);

static leat_error *persist(const leat__format *format, leat_objects *table, chore *try, void *user)
{
    leat_arena arena = {0};
    leat_error *error = NULL;
    int64_t version = -1;
    for (int looks = 1, same = 0;; looks++) {
        leat__look look = {table, &arena, -1, -1, LEAT__NO_MARK};
        error = try(format, &look, user);
        if (arena.failed) {
            leat_error_free(error);
            error = leat_error_no_memory();
        }
        leat__arena_release(&arena);
        same = look.version == version ? same + 1 : 1;
        version = look.version;
        if (same == MOST_LOOKS_AT_ONE_VERSION || looks == MOST_LOOKS) {
            if (leat_error_get_code(error) != LEAT_ERR_NOT_FOUND) break;
            error = leat__error_recode(error, same > 1 ? LEAT_ERR_CORRUPT : LEAT_ERR_UNAVAILABLE);
        }
        if (!leat__is_absence(&error)) break;
    }
    if (leat_error_get_code(error) == LEAT_ERR_CORRUPT &&
        !strstr(leat_error_message(error), "To fix:"))
        error = leat_error_fix(error,
                               "if `leat lake verify` finds the data files whole, remove the "
                               "folder %s, which leat writes anew while `lake.formats` has it",
                               format->folder);
    return leat_error_wrap(error, "its %s metadata", format->name);
}

unsigned leat__mirrors_wanted(const leat_settings *settings)
{
    const char *names = leat_settings_get(settings, "lake.formats");
    unsigned formats = 0;
    for (size_t i = 0; i < FORMAT_COUNT; i++)
        if (leat__list_has(names, leat_text(all_formats[i]->name))) formats |= all_formats[i]->flag;
    return formats;
}

typedef struct search {
    const leat__format *format;
    unsigned found;
} search;

static leat_error *notice_version(const char *name, uint64_t size, void *user)
{
    (void)size;
    search *self = user;
    if (self->format->is_version(name)) self->found |= self->format->flag;
    return NULL;
}

leat_error *leat__mirrors_find(leat_objects *table, unsigned *formats)
{
    search self = {0};
    for (size_t i = 0; i < FORMAT_COUNT; i++) {
        self.format = all_formats[i];
        leat_error *error = leat_objects_list(table, self.format->folder, notice_version, &self);
        if (error) return error;
    }
    *formats = self.found;
    return NULL;
}

typedef struct updating {
    leat__source source;
    int64_t hint;
} updating;

static leat_error *try_update(const leat__format *format, leat__look *look, void *user)
{
    updating *self = user;
    leat_error *error = format->update(look, &self->source);
    self->hint = look->hint;
    return error;
}

static leat_error *update(const leat__format *format, struct leat__mirror_memory *memory,
                          updating *self)
{
    leat_objects *table = self->source.table;
    const char *latest = leat__inventory_latest(self->source.inventory)->time;
    leat_error *error = NULL;
    if (strcmp(memory->instant, latest) == 0 &&
        ((error = format->read_hint(table, &self->hint)) || self->hint == memory->hint))
        return error;
    *memory->instant = '\0';
    if ((error = persist(format, table, try_update, self))) return error;
    leat__instant_take(latest, memory->instant);
    memory->hint = self->hint;
    return NULL;
}

leat_error *leat__mirrors_update(leat__mirrors *mirrors, leat_objects *table,
                                 const leat__inventory *inventory)
{
    updating self = {.source = {.table = table, .inventory = inventory}};
    leat_error *error = NULL;
    for (size_t i = 0; i < FORMAT_COUNT && inventory->commit_count && !error; i++)
        if (mirrors->formats & all_formats[i]->flag)
            error = update(all_formats[i], &mirrors->memories[i], &self);
    leat__source_release(&self.source);
    return error;
}

void leat__mirrors_release(leat__mirrors *mirrors)
{
    *mirrors = (leat__mirrors){.formats = mirrors->formats};
}

leat_error *leat__mirrors_refresh(leat_objects *table, const leat__inventory *inventory,
                                  unsigned more)
{
    leat__mirrors mirrors = {0};
    leat_error *error = leat__mirrors_find(table, &mirrors.formats);
    mirrors.formats |= more;
    if (!error) error = leat__mirrors_update(&mirrors, table, inventory);
    leat__mirrors_release(&mirrors);
    return error;
}

typedef struct collector {
    leat_object_visitor *visit;
    void *user;
    leat_error *error; /* The visitor's, which is no reason to look again. */
} collector;

static leat_error *try_collect(const leat__format *format, leat__look *look, void *user)
{
    collector *self = user;
    leat_buf found = leat_arena_buf(look->arena);
    leat_error *error = format->find_garbage(look, &found);
    if (error || look->arena->failed) return error;
    leat__listed object;
    for (size_t at = 0; at < found.size && !self->error; at += sizeof object) {
        memcpy(&object, found.data + at, sizeof object);
        self->error = self->visit(object.name, object.bytes, self->user);
    }
    return NULL;
}

leat_error *leat__mirrors_garbage(leat_objects *table, leat_object_visitor *visit, void *user)
{
    collector self = {.visit = visit, .user = user};
    for (size_t i = 0; i < FORMAT_COUNT && !self.error; i++) {
        leat_error *error = persist(all_formats[i], table, try_collect, &self);
        if (!error) continue;
        leat_error_free(self.error);
        return error;
    }
    return self.error;
}

typedef struct checking {
    const leat__inventory *given;
    leat__inventory newer;
} checking;

static bool is_ahead(const leat__look *look, const leat__inventory *inventory)
{
    return !inventory->commit_count ||
           strcmp(look->mark.instant, leat__inventory_latest(inventory)->time) > 0;
}

/* A writer may have gone on since the inventory was read. */
static leat_error *try_check(const leat__format *format, leat__look *look, void *user)
{
    checking *self = user;
    const leat__inventory *inventory = self->newer.commit_count ? &self->newer : self->given;
    leat_error *error = format->check(look, inventory);
    if (error || !is_ahead(look, inventory)) return error;
    if ((error = leat__inventory_update(&self->newer, look->table))) return error;
    if (!is_ahead(look, &self->newer))
        return leat_error_new(LEAT_ERR_NOT_FOUND, "it changes faster than it can be checked");
    return leat_error_new(LEAT_ERR_CORRUPT, "it shows the commit %s, which the table lacks",
                          look->mark.instant);
}

leat_error *leat__mirrors_check(leat_objects *table, const leat__inventory *inventory)
{
    checking self = {.given = inventory};
    leat_error *error = NULL;
    for (size_t i = 0; i < FORMAT_COUNT && inventory->commit_count && !error; i++)
        error = persist(all_formats[i], table, try_check, &self);
    leat__inventory_release(&self.newer);
    return error;
}
