/* `leat lake gc`: its account of what lake/upkeep/gc.c does. */
#include "base/clock.h"
#include "cli/command_flags.h"
#include "cli/command_lake.h"
#include "cli/command_print.h"
#include "lake/json.h"
#include "lake/upkeep/gc.h"

#define DEFAULT_GRACE "1d"

typedef struct account {
    leat__gc gc;
    bool as_json;
    leat_buf json;
    size_t files[LEAT__FATES];
    uint64_t bytes[LEAT__FATES];
} account;

static void tell(const leat__spare *spare, leat__fate fate, void *user)
{
    static const char *const fates[] = {"garbage", "recent", "pending", "foreign"};
    account *self = user;
    const char *word = fate == LEAT__FATE_GARBAGE && self->gc.removes ? "removed" : fates[fate];
    const char *kind = leat__spare_kind_name(spare->kind);
    self->files[fate]++;
    self->bytes[fate] += spare->bytes;
    if (!self->as_json) {
        if (fate != LEAT__FATE_PENDING)
            leat__print_line("%-7s  %-10s  %10s  %s", word, kind,
                             leat__size_text(spare->bytes).text, spare->name);
        return;
    }
    leat_json_begin_object(&self->json, NULL);
    leat__json_put_text(&self->json, "name", spare->name);
    leat__json_put_text(&self->json, "kind", kind);
    leat__json_put_text(&self->json, "fate", word);
    leat__json_put_count(&self->json, "bytes", spare->bytes);
    leat_json_end_object(&self->json);
}

static leat_error *print_json(account *self)
{
    leat_json_end_array(&self->json);
    leat_json_begin_array(&self->json, "unfinished");
    if (self->gc.found_commit) leat__json_put_text(&self->json, NULL, self->gc.found_commit);
    if (self->gc.found_clean) leat__json_put_text(&self->json, NULL, "clean");
    leat_json_end_array(&self->json);
    leat__json_put_count(&self->json, "garbage_files", self->files[LEAT__FATE_GARBAGE]);
    leat__json_put_count(&self->json, "garbage_bytes", self->bytes[LEAT__FATE_GARBAGE]);
    leat_json_end_object(&self->json);
    return leat__print_document(&self->json);
}

static void print_total(const account *self, leat__fate fate, const char *verb, const char *reason)
{
    if (self->files[fate])
        leat__print_line("%s %zu file%s (%s)%s.", verb, self->files[fate],
                         leat__plural(self->files[fate]), leat__size_text(self->bytes[fate]).text,
                         reason);
}

static void print_summary(const account *self)
{
    const leat__gc *gc = &self->gc;
    const char *finish = gc->removes ? "Finished" : "Would finish";
    const char *leave = gc->removes ? "Left" : "Would leave";
    if (gc->found_commit) leat__print_line("%s the commit of a %s.", finish, gc->found_commit);
    if (gc->found_clean) leat__print_line("%s a clean.", finish);
    print_total(self, LEAT__FATE_RECENT, leave, " until the grace has passed");
    print_total(self, LEAT__FATE_PENDING, leave, " for commits that may be under way");
    print_total(self, LEAT__FATE_FOREIGN, leave, " that leat did not write");
    print_total(self, LEAT__FATE_GARBAGE, gc->removes ? "Removed" : "Would remove", "");
    if (!self->files[LEAT__FATE_GARBAGE] && !gc->found_commit && !gc->found_clean)
        leat__print_line("There is nothing to remove.");
    else if (!gc->removes)
        leat__print_line("Nothing was changed. To do this, add --yes.");
}

static leat_error *collect(account *self, const leat_lake_table *table)
{
    leat_json_begin_object(&self->json, NULL);
    leat_json_put_bool(&self->json, "dry_run", !self->gc.removes);
    leat_json_put_int64(&self->json, "grace_ms", self->gc.grace_ms);
    leat_json_begin_array(&self->json, "files");
    leat_error *error = leat__gc_run(table, &self->gc);
    if (error || self->as_json) return error ? error : print_json(self);
    print_summary(self);
    return NULL;
}

leat_error *leat__command_lake_gc(const leat_settings *settings, int argc, char **argv)
{
    (void)settings;
    const char *place = NULL, *grace = NULL;
    account self = {.gc = {.now_ms = leat__clock_ms(CLOCK_REALTIME), .tell = tell, .user = &self}};
    const leat__flag flags[] = {{"TABLE", .value = &place},
                                {"--grace", .value = &grace},
                                {"--yes", .given = &self.gc.removes},
                                {"--json", .given = &self.as_json},
                                {0}};
    leat__lake_reading opened = {0};
    leat_error *error = leat__flags_read(flags, argc, argv);
    if (!error && !leat__flags_duration(grace ? grace : DEFAULT_GRACE, &self.gc.grace_ms))
        error =
            leat_error_fix(leat_error_new(LEAT__ERR_USAGE, "--grace cannot be '%s'", grace),
                           "write 0, or a whole number and its unit, as in 90s, 30m, 12h or 7d");
    if (!error) error = leat__lake_place_open(place, &opened.objects);
    if (!error) error = leat_lake_open(opened.objects, &opened.table);
    if (!error) error = collect(&self, opened.table);
    leat__lake_reading_close(&opened);
    leat_buf_free(&self.json);
    return error;
}
