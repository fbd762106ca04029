/* `leat lake verify`: its account of what lake/upkeep/verify.c finds. */
#include "cli/command_flags.h"
#include "cli/command_lake.h"
#include "cli/command_print.h"
#include "lake/json.h"
#include "lake/upkeep/verify.h"
#include <inttypes.h>
#include <stdio.h>

typedef struct review {
    leat__verify verify;
    bool as_json;
    leat_buf json;
} review;

static void put_finding(leat_buf *out, const leat__finding *finding)
{
    leat_json_begin_object(out, NULL);
    leat__json_put_text(out, "level", finding->is_fault ? "fault" : "note");
    leat__json_put_text(out, "kind", finding->kind);
    leat__json_put_text(out, "object", finding->object);
    leat__json_put_text(out, "problem", finding->problem);
    leat__json_put_text(out, "fix", finding->fix);
    leat_json_end_object(out);
}

static void tell(const leat__finding *finding, void *user)
{
    review *self = user;
    if (self->as_json) {
        put_finding(&self->json, finding);
        return;
    }
    leat__print_line("%s: %s%s%s", finding->is_fault ? "fault" : "note", finding->problem,
                     finding->fix ? ". To fix: " : "", finding->fix ? finding->fix : "");
    (void)fflush(stdout);
}

static leat_error *print_json(review *self)
{
    const leat__verify *verify = &self->verify;
    leat_buf *out = &self->json;
    leat_json_end_array(out);
    leat__json_put_text(out, "method",
                        verify->by_reading ? verify->quick ? "listing" : "reading"
                        : verify->quick    ? "sizes"
                                           : "checksums");
    leat__json_put_text(out, "commit", *verify->commit ? verify->commit : NULL);
    leat__json_put_count(out, "files", verify->files);
    leat__json_put_count(out, "bytes", verify->bytes);
    leat__json_put_count(out, "faults", verify->faults);
    leat_json_end_object(out);
    return leat__print_document(out);
}

static void print_summary(const leat__verify *verify)
{
    leat__short_text bytes = leat__size_text(verify->bytes);
    const char *size = bytes.text, *s = leat__plural(verify->files);
    if (verify->by_reading && verify->quick)
        leat__print_line("Found the snapshot's %" PRIu64 " file%s (%s).", verify->files, s, size);
    else if (verify->by_reading)
        leat__print_line("Read %" PRIu64 " row%s from %" PRIu64 " file%s (%s).", verify->rows,
                         leat__plural(verify->rows), verify->files, s, size);
    else
        leat__print_line("Verified %" PRIu64 " commit%s, %" PRIu64 " savepoint%s, and the %s of "
                         "%" PRIu64 " file%s (%s).",
                         verify->commits, leat__plural(verify->commits), verify->savepoints,
                         leat__plural(verify->savepoints), verify->quick ? "sizes" : "checksums",
                         verify->files, s, size);
}

static leat_error *verify_table(review *self, const leat__lake_reading *opened)
{
    leat_json_begin_object(&self->json, NULL);
    leat_json_begin_array(&self->json, "findings");
    leat_error *error = leat__verify_run(opened->table, &self->verify);
    if (error || (self->as_json && (error = print_json(self)))) return error;
    uint64_t faults = self->verify.faults;
    if (faults)
        return leat_error_new(LEAT_ERR_CORRUPT, "%s has %" PRIu64 " fault%s",
                              leat_objects_url(opened->objects), faults, leat__plural(faults));
    if (!self->as_json) print_summary(&self->verify);
    return NULL;
}

leat_error *leat__command_lake_verify(const leat_settings *settings, int argc, char **argv)
{
    (void)settings;
    const char *place = NULL;
    review self = {.verify = {.tell = tell, .user = &self}};
    const leat__flag flags[] = {{"TABLE", .value = &place},
                                {"--quick", .given = &self.verify.quick},
                                {"--json", .given = &self.as_json},
                                {0}};
    leat__lake_reading opened = {0};
    leat_error *error = leat__flags_read(flags, argc, argv);
    if (!error) error = leat__lake_place_open(place, &opened.objects);
    if (!error) error = leat_lake_open(opened.objects, &opened.table);
    if (!error) error = verify_table(&self, &opened);
    leat__lake_reading_close(&opened);
    leat_buf_free(&self.json);
    return error;
}
