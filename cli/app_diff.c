/* The subcommand `diff`. */
#include "cli/app.h"
#include "cli/formats.h"
#include <errno.h>
#include <leat/diff.h>
#include <leat/json.h>

enum {
    MOST_FILE_BYTES = 64 << 20
};

static const struct {
    const char *name, *summary;
    int status;
} verdicts[] = {
    [LEAT_DIFF_ROLLING] = {"rolling", "This is a rolling change.", 0},
    [LEAT_DIFF_MIGRATION] = {"migration", "This is a migration.", 3},
    [LEAT_DIFF_REFUSAL] = {"refusal", "This build would be refused.", 4},
};

static void print_difference(const leat_difference *difference, void *user)
{
    (void)user;
    printf("%-10s %s\n%-10s %s\n", verdicts[difference->verdict].name, difference->what, "",
           difference->advice);
}

static void put_difference(const leat_difference *difference, void *json)
{
    leat_json_begin_object(json, NULL);
    leat_json_put_string(json, "verdict", leat_text(verdicts[difference->verdict].name));
    leat_json_put_string(json, "what", leat_text(difference->what));
    leat_json_put_string(json, "advice", leat_text(difference->advice));
    leat_json_end_object(json);
}

static leat_error *read_file(const char *path, leat_buf *out)
{
    FILE *file = fopen(path, "rbe");
    char piece[4096];
    for (size_t size; file && out->size < MOST_FILE_BYTES && !out->failed &&
                      (size = fread(piece, 1, sizeof piece, file));)
        leat_buf_append(out, (leat_bytes){piece, size});
    leat_error *error =
        !file || ferror(file) ? leat_error_new(LEAT_ERR_IO, "%s: %s", path, strerror(errno)) : NULL;
    if (file) (void)fclose(file);
    return error || !out->failed ? error : leat_error_no_memory();
}

static leat_error *compare(leat_topology *topology, const leat_settings *settings, const char *path,
                           bool as_json, int *status)
{
    leat_buf saved = {0}, json = {0};
    leat_diff_verdict verdict = LEAT_DIFF_REFUSAL;
    leat_json_begin_object(&json, NULL);
    leat_json_begin_array(&json, "differences");
    leat_error *error = path ? read_file(path, &saved) : NULL;
    if (!error) {
        error = leat_diff(topology, settings,
                          LEAT_DIFF(.saved = path ? leat_buf_bytes(&saved) : LEAT_NULL,
                                    .visit = as_json ? put_difference : print_difference,
                                    .user = &json),
                          &verdict);
        if (path) error = leat_error_wrap(error, "%s", path);
    }
    leat_json_end_array(&json);
    leat_json_put_string(&json, "verdict", leat_text(verdicts[verdict].name));
    leat_json_end_object(&json);
    if (!error && as_json) error = leat__print_document(&json);
    if (!error && !as_json) puts(verdicts[verdict].summary);
    *status = verdicts[verdict].status;
    leat_buf_free(&saved);
    leat_buf_free(&json);
    return error;
}

leat_error *leat__app_diff(leat_topology *topology, const leat_settings *settings, int argc,
                           char **argv, void *user)
{
    const char *path = NULL;
    bool saves = false, as_json = false;
    const leat__flag flags[] = {{"FILE", .value = &path, .is_optional = true},
                                {"--save", .given = &saves},
                                {"--json", .given = &as_json},
                                {0}};
    leat_error *error = leat__flags_read(flags, argc, argv);
    if (error) return error;
    if (!saves) return compare(topology, settings, path, as_json, user);
    if (path)
        return leat_error_fix(leat_error_new(LEAT__ERR_USAGE, "--save takes no file"),
                              "it prints the description, so write `diff --save > %s`", path);
    leat_buf json = {0};
    error = leat_diff_save(topology, settings, &json);
    if (!error) error = leat__print_document(&json);
    leat_buf_free(&json);
    return error;
}
