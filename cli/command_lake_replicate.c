/* `leat lake replicate`: its arguments, and its two places. lake/replica/ has the steps. */
#include "cli/command_lake_replicate.h"

#include "base/arena.h"
#include "base/error.h"
#include "base/text.h"
#include "base/url.h"
#include "cli/command_flags.h"
#include "cli/command_lake.h"
#include "cli/command_print.h"
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#define JOBS 4
#define GRACE_MS 300000
#define INTERVAL_MS 30000

typedef struct place {
    const char *given;
    leat_objects_options options;
    const char *name; /* A folder's real path, or BUCKET/PREFIX; with a '/' at its end. */
    bool is_folder;
    leat_objects *objects;
} place;

/* Its last parts need not exist yet. */
static leat_error *resolve(const char *path, leat_arena *arena, const char **out)
{
    char *known = leat_arena_alloc(arena, strlen(path) + 2), *real = NULL;
    if (!known) return leat_error_no_memory();
    size_t size = strlen(path);
    for (;;) {
        snprintf(known, size + 2, "%.*s", size ? (int)size : 1, size ? path : ".");
        if ((real = realpath(known, NULL)) || errno != ENOENT || !size) break;
        while (--size && path[size - 1] != '/')
            continue;
    }
    if (!real) return leat__error_errno(errno, "%s", path);
    leat_buf whole = leat_arena_buf(arena);
    leat_buf_printf(&whole, "%s%s", real, real[1] ? "/" : "");
    free(real);
    for (leat_bytes rest = leat_text(path + size); rest.size;) {
        leat_bytes part = leat__next_field(&rest, '/');
        if (leat_bytes_equal(part, LEAT_LITERAL("..")))
            return leat_error_new(LEAT_ERR_SETTING, "%s has '..' in a folder that is not there",
                                  path);
        if (part.size && !leat_bytes_equal(part, LEAT_LITERAL(".")))
            leat_buf_printf(&whole, "%.*s/", LEAT_FORMAT(part));
    }
    *out = whole.data;
    return whole.failed ? leat_error_no_memory() : NULL;
}

static leat_error *open_folder(place *self, const char *path, leat_arena *arena)
{
    if (self->options.endpoint || self->options.region || self->options.profile)
        return leat_error_new(LEAT__ERR_USAGE,
                              "%s is a folder, so it has no endpoint, region or profile",
                              self->given);
    self->is_folder = true;
    leat_error *error = path ? resolve(path, arena, &self->name) : leat_error_no_memory();
    if (error || self->objects) return error;
    leat_buf url = leat_arena_buf(arena);
    leat_buf_printf(&url, "file://");
    leat__percent_encode((leat_bytes){self->name, strlen(self->name) - (self->name[1] != '\0')},
                         "/=", &url);
    return url.failed ? leat_error_no_memory() : leat_objects_open(url.data, NULL, &self->objects);
}

static leat_error *open_place(place *self, leat_arena *arena)
{
    const char *given = self->given;
    self->options.struct_size = sizeof self->options;
    if (!strstr(given, "://") && !leat__starts_with(given, "file:/"))
        return open_folder(self, given, arena);
    leat_error *error = leat_objects_open(given, &self->options, &self->objects);
    if (error) return error;
    const char *rest = strchr(given, ':') + 1;
    if (strncasecmp(given, "file:", 5) == 0) {
        if (leat__starts_with(rest, "//")) rest = strchr(rest + 2, '/');
        return open_folder(self, leat__percent_decode(arena, leat_text(rest), false).data, arena);
    }
    size_t size = strlen(rest += 2);
    while (size && rest[size - 1] == '/')
        size--;
    self->name = leat_arena_printf(arena, "%.*s/", (int)size, rest).data;
    return self->name ? NULL : leat_error_no_memory();
}

static bool is_same(const char *a, const char *b)
{
    return leat_bytes_equal(leat_text(a), leat_text(b));
}

/* Two servers may have buckets of one name. If they prove to be one server, the very same prefix is
 * refused as not empty, but nothing would notice a folder inside it. */
static leat_error *check_apart(const place *source, const place *target)
{
    if (source->is_folder != target->is_folder || !leat__starts_with(target->name, source->name))
        return NULL;
    bool is_inside = !is_same(source->name, target->name);
    if (!is_inside && !(is_same(source->options.endpoint, target->options.endpoint) &&
                        is_same(source->options.profile, target->options.profile)))
        return NULL;
    return leat_error_fix(leat_error_new(LEAT_ERR_SETTING, "%s is %s", target->given,
                                         is_inside ? "inside the source" : "the source itself"),
                          "name an empty folder elsewhere");
}

void leat__print_progress(const leat__replica_progress *progress)
{
    if (progress->skipped)
        leat__print_line("The source had cleaned some commits, so the replica has their rows but "
                         "cannot be read as of them.");
    leat__print_line("Copied %" PRIu64 " commit%s and %" PRIu64 " file%s (%s).%s%s%s",
                     progress->commits, leat__plural(progress->commits), progress->files,
                     leat__plural(progress->files), leat__size_text(progress->bytes).text,
                     *progress->latest ? " The replica is at " : "", progress->latest,
                     *progress->latest ? "." : "");
    (void)fflush(stdout);
}

typedef struct request {
    place source, target;
    const char *jobs, *grace, *interval;
    bool follows, no_events;
    leat__replica_options options;
    leat__following following;
} request;

static leat_error *read_duration(const char *flag, const char *text, int64_t least_ms, int64_t *ms)
{
    if (!text || (leat__flags_duration(text, ms) && *ms >= least_ms)) return NULL;
    return leat_error_fix(leat_error_new(LEAT__ERR_USAGE, "%s cannot be '%s'", flag, text),
                          "write a time such as 30s, 5m or 2h");
}

static leat_error *read_values(request *self, const leat_settings *settings)
{
    leat__following *following = &self->following;
    int64_t jobs = JOBS;
    if (self->jobs &&
        (!leat__flags_number(self->jobs, &jobs) || !jobs || jobs > LEAT__MOST_REPLICA_JOBS))
        return leat_error_new(LEAT__ERR_USAGE, "--jobs takes 1 to %d, not '%s'",
                              LEAT__MOST_REPLICA_JOBS, self->jobs);
    self->options.jobs = (size_t)jobs;
    self->options.may_be_last = !self->follows;
    if (!self->follows && (following->topic || self->interval || self->no_events))
        return leat_error_new(LEAT__ERR_USAGE, "--topic, --interval and --no-events need --follow");
    if (following->topic && self->no_events)
        return leat_error_new(LEAT__ERR_USAGE, "--no-events leaves no use for --topic");
    if (!following->topic) following->topic = leat_settings_get(settings, "lake.events.topic");
    following->has_events = !self->no_events && !is_same(following->topic, "none");
    leat_error *error = read_duration("--grace", self->grace, 0, &self->options.grace_ms);
    return error ? error : read_duration("--interval", self->interval, 1, &following->interval_ms);
}

static leat_error *read_request(request *self, int argc, char **argv, leat_arena *arena)
{
    const char **only = leat__arena_array(arena, (size_t)argc + 1, sizeof *only);
    const char **except = leat__arena_array(arena, (size_t)argc + 1, sizeof *except);
    if (!only || !except) return leat_error_no_memory();
    leat__partition_filter *filter = &self->options.filter;
    *filter = (leat__partition_filter){{only, 0}, {except, 0}};
    const leat__flag flags[] = {{"SRC", .value = &self->source.given},
                                {"DST", .value = &self->target.given},
                                {"--partition", .value = only, .count = &filter->only.count},
                                {"--exclude", .value = except, .count = &filter->except.count},
                                {"--follow", .given = &self->follows},
                                {"--topic", .value = &self->following.topic},
                                {"--no-events", .given = &self->no_events},
                                {"--interval", .value = &self->interval},
                                {"--jobs", .value = &self->jobs},
                                {"--grace", .value = &self->grace},
                                {"--src-endpoint", .value = &self->source.options.endpoint},
                                {"--src-region", .value = &self->source.options.region},
                                {"--src-profile", .value = &self->source.options.profile},
                                {"--dst-endpoint", .value = &self->target.options.endpoint},
                                {"--dst-region", .value = &self->target.options.region},
                                {"--dst-profile", .value = &self->target.options.profile},
                                {0}};
    return leat__flags_read(flags, argc, argv);
}

static leat_error *replicate(request *self)
{
    leat__following *following = &self->following;
    following->source = self->options.source = self->source.objects;
    following->target = self->options.target = self->target.objects;
    leat_error *error = leat__replica_new(&self->options, &following->replica);
    if (error) return error;
    if (self->follows) return leat__follow_table(following);
    leat__replica_progress progress;
    error = leat__replica_pass(following->replica, &progress);
    if (!error || progress.commits || progress.files) leat__print_progress(&progress);
    return error;
}

leat_error *leat__command_lake_replicate(const leat_settings *settings, int argc, char **argv)
{
    leat_arena arena = {0};
    request self = {.options.grace_ms = GRACE_MS,
                    .following = {.settings = settings, .interval_ms = INTERVAL_MS}};
    leat_error *error = read_request(&self, argc, argv, &arena);
    if (!error) error = read_values(&self, settings);
    if (!error) error = leat_error_wrap(open_place(&self.source, &arena), "SRC");
    if (!error) error = leat_error_wrap(open_place(&self.target, &arena), "DST");
    if (!error) error = check_apart(&self.source, &self.target);
    if (!error) error = replicate(&self);
    leat__replica_free(self.following.replica);
    leat_objects_close(self.source.objects);
    leat_objects_close(self.target.objects);
    leat__arena_release(&arena);
    if (leat_error_get_code(error) != LEAT_ERR_ARGUMENT) return error;
    return leat__error_recode(error, LEAT__ERR_USAGE); /* The places are the command line. */
}
