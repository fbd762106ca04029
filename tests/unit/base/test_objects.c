#include <leat/objects.h>

#include "support.h"
#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *base;
static leat_objects *objects;
static leat_buf text;

static const char *path_of(const char *name)
{
    static char path[1024];
    snprintf(path, sizeof path, "%s/%s", base, name);
    return path;
}

static void reopen(const char *folder)
{
    char url[1100];
    snprintf(url, sizeof url, "file://%s", path_of(folder));
    leat_objects_close(objects);
    objects = NULL;
    assert_ok(leat_objects_open(url, NULL, &objects));
}

static void set_up(void)
{
    base = make_folder();
    reopen("deep/root");
}

static void tear_down(void)
{
    leat_objects_close(objects);
    leat_buf_free(&text);
    remove_folder();
}

TestSuite(objects, .init = set_up, .fini = tear_down);

static void put(const char *name, const char *content)
{
    assert_ok(leat_objects_put(objects, name, leat_text(content)));
}

static leat_bytes got(const char *name, uint64_t offset, uint64_t size)
{
    leat_buf_clear(&text);
    assert_ok(leat_objects_get(objects, name, offset, size, &text));
    return leat_buf_bytes(&text);
}

static leat_error *note(const char *name, uint64_t size, void *user)
{
    leat_buf_printf(user, "%s=%d ", name, (int)size);
    return NULL;
}

static leat_bytes listed(const char *prefix)
{
    leat_buf_clear(&text);
    assert_ok(leat_objects_list(objects, prefix, note, &text));
    return leat_buf_bytes(&text);
}

static int count_entries(const char *folder)
{
    DIR *entries = opendir(path_of(folder));
    if (!entries) return -1;
    int count = -2;
    while (readdir(entries))
        count++;
    closedir(entries);
    return count;
}

Test(objects, reads_ranges_of_what_was_written_last)
{
    put("a/b", "old");
    put("a/b", "0123456789");
    put("empty", NULL);
    assert_text(got("a/b", 0, LEAT_TO_END), "0123456789");
    assert_text(got("a/b", 8, 5), "89");
    assert_text(got("a/b", 10, 5), "");
    assert_text(got("a/b", UINT64_MAX, LEAT_TO_END), "");
    assert_text(got("empty", 0, LEAT_TO_END), "");
    assert_text(got("a/b", 2, 3), "234");
    assert_ok(leat_objects_get(objects, "a/b", 0, 1, &text));
    assert_text(leat_buf_bytes(&text), "2340");
    const char *absent[] = {"a", "a/c", "a/b/c", "b/c"};
    for (size_t i = 0; i < COUNT(absent); i++) {
        assert_error(leat_objects_get(objects, absent[i], 0, 0, &text), LEAT_ERR_NOT_FOUND,
                     absent[i]);
        assert_ok(leat_objects_delete(objects, absent[i]));
    }
    assert_text(listed(""), "a/b=10 empty=0 ");
}

Test(objects, lists_in_byte_order_across_folders)
{
    const char *names[] = {"a0", "a/z", "a.b", "a/b/c", "\xC3\xA9", "a-/x", ".hidden", "b"};
    for (size_t i = 0; i < COUNT(names); i++)
        put(names[i], "x");
    assert_text(listed(""), ".hidden=1 a-/x=1 a.b=1 a/b/c=1 a/z=1 a0=1 b=1 \xC3\xA9=1 ");
    assert_text(listed("a"), "a-/x=1 a.b=1 a/b/c=1 a/z=1 a0=1 ");
    assert_text(listed("a/"), "a/b/c=1 a/z=1 ");
    assert_text(listed("a/b"), "a/b/c=1 ");
    assert_text(listed("."), ".hidden=1 ");
    assert_text(listed("b/"), "");
    assert_error(leat_objects_list(objects, "../", note, &text), LEAT_ERR_ARGUMENT, "'..'");
    assert_error(leat_objects_list(objects, "/a", note, &text), LEAT_ERR_ARGUMENT, "begins");
}

static leat_error *object_to(const char *name, uint64_t size, void *user)
{
    (void)size;
    ++*(int *)user;
    return leat_error_new(LEAT_ERR_CALLBACK, "%s", name);
}

Test(objects, a_visitor_ends_the_listing_with_its_own_error)
{
    put("a/1", "");
    put("b", "");
    int visits = 0;
    leat_error *error = leat_objects_list(objects, "", object_to, &visits);
    cr_assert_str_eq(leat_error_message(error), "a/1");
    cr_assert_eq(visits, 1);
    leat_error_free(error);
}

Test(objects, refuses_bad_names)
{
    char name[902] = {0};
    memset(name, 'n', 241);
    const char *bad[] = {NULL, "", "/a", "a/", "a//b", ".", "a/../b", "\xFF", name};
    for (size_t i = 0; i < COUNT(bad); i++)
        assert_error(leat_objects_put(objects, bad[i], LEAT_NULL), LEAT_ERR_ARGUMENT, "this name");
    memset(name, 'n', 901);
    name[240] = name[481] = name[722] = '/';
    assert_error(leat_objects_put(objects, name, LEAT_NULL), LEAT_ERR_ARGUMENT, "900");
    name[900] = '\0';
    put(name, "longest");
    cr_assert_eq(listed("").size, 903);
    put("...", "dots");
    assert_error(leat_objects_put(objects, "x/.leat-staging/y", LEAT_NULL), LEAT_ERR_ARGUMENT,
                 "reserved");
}

Test(objects, a_name_is_an_object_or_a_folder)
{
    bool created;
    put("a/b", "x");
    assert_error(leat_objects_put(objects, "a", LEAT_NULL), LEAT_ERR_ARGUMENT, "both");
    assert_error(leat_objects_create(objects, "a", LEAT_NULL, &created), LEAT_ERR_ARGUMENT, "both");
    assert_error(leat_objects_put(objects, "a/b/c", LEAT_NULL), LEAT_ERR_ARGUMENT, "both");
    cr_assert_eq(mkdir(path_of("deep/root/hollow"), 0777), 0);
    put("hollow", "y");
    assert_text(listed(""), "a/b=1 hollow=1 ");
}

Test(objects, deleting_removes_empty_folders)
{
    put("a/b/c/d", "x");
    put("a/e", "x");
    assert_ok(leat_objects_delete(objects, "a/b/c/d"));
    cr_assert_eq(count_entries("deep/root/a"), 1);
    assert_ok(leat_objects_delete(objects, "a/e"));
    cr_assert_eq(count_entries("deep/root/a"), -1);
    assert_text(listed(""), "");
}

Test(objects, a_missing_root_is_not_a_missing_object)
{
    assert_text(listed(""), "");
    assert_ok(leat_objects_delete(objects, "a"));
    assert_error(leat_objects_get(objects, "a", 0, 1, &text), LEAT_ERR_SETTING, "mounted");
    cr_assert_eq(count_entries("deep"), -1);

    put("a", "x");
    char away[1024];
    snprintf(away, sizeof away, "%s", path_of("away"));
    cr_assert_eq(rename(path_of("deep"), away), 0);
    assert_error(leat_objects_get(objects, "a", 0, 1, &text), LEAT_ERR_SETTING, "mounted");
    assert_error(leat_objects_list(objects, "", note, &text), LEAT_ERR_SETTING, "mounted");
    assert_error(leat_objects_put(objects, "b", LEAT_NULL), LEAT_ERR_SETTING, "mounted");
    assert_error(leat_objects_delete(objects, "a"), LEAT_ERR_SETTING, "mounted");
    cr_assert_eq(rename(away, path_of("deep")), 0);
    assert_text(listed(""), "a=1 ");

    reopen("deep/root/a");
    assert_error(leat_objects_list(objects, "", note, &text), LEAT_ERR_SETTING, "Not a directory");
}

Test(objects, an_upload_appears_whole_or_not_at_all)
{
    leat_upload *kept = NULL, *dropped = NULL;
    assert_ok(leat_upload_begin(objects, "x/kept", &kept));
    assert_ok(leat_upload_begin(objects, "y/dropped", &dropped));
    assert_ok(leat_upload_write(kept, LEAT_LITERAL("one ")));
    assert_ok(leat_upload_write(dropped, LEAT_LITERAL("lost")));
    assert_ok(leat_upload_write(kept, LEAT_LITERAL("two")));
    assert_text(listed(""), "");
    assert_text(listed(".leat-staging/"), "");
    assert_ok(leat_upload_finish(kept));
    assert_error(leat_upload_write(kept, LEAT_LITERAL("!")), LEAT_ERR_ARGUMENT, "finished");
    leat_upload_close(kept);
    leat_upload_close(dropped);
    assert_text(got("x/kept", 0, LEAT_TO_END), "one two");
    cr_assert_eq(count_entries("deep/root"), 2);
    cr_assert_eq(count_entries("deep/root/.leat-staging"), 0);
}

Test(objects, old_leftovers_are_cleared)
{
    write_file("deep/root/.leat-staging/recent", LEAT_LITERAL("x"));
    const char *old = write_file("deep/root/.leat-staging/old", LEAT_LITERAL("x"));
    cr_assert_eq(utimensat(AT_FDCWD, old, (struct timespec[]){{1, 0}, {1, 0}}, 0), 0);
    put("a", "x");
    cr_assert_eq(count_entries("deep/root/.leat-staging"), 1);
    cr_assert_eq(access(path_of("deep/root/.leat-staging/recent"), F_OK), 0);
}

enum {
    RACERS = 4,
    ROUNDS = 10
};
static atomic_int wins, faults;

static void *race(void *user)
{
    char name[32];
    for (int round = 0; round < ROUNDS; round++) {
        bool created = false;
        snprintf(name, sizeof name, "race/%d", round);
        faults += leat_objects_create(objects, name, LEAT_LITERAL("x"), &created) != NULL;
        wins += created;
        snprintf(name, sizeof name, "comes/and/goes/%p", user);
        faults += leat_objects_put(objects, name, LEAT_NULL) != NULL;
        faults += leat_objects_delete(objects, name) != NULL;
    }
    return NULL;
}

Test(objects, one_racer_wins_while_folders_come_and_go)
{
    pthread_t threads[RACERS];
    char names[RACERS] = {0}; /* Their addresses tell the racers apart. */
    for (int i = 0; i < RACERS; i++)
        cr_assert_eq(pthread_create(&threads[i], NULL, race, &names[i]), 0);
    for (int i = 0; i < RACERS; i++)
        pthread_join(threads[i], NULL);
    cr_assert_eq(faults, 0);
    cr_assert_eq(wins, ROUNDS);
}

Test(objects, an_interrupt_is_final)
{
    leat_upload *upload = NULL;
    assert_ok(leat_upload_begin(objects, "a", &upload));
    leat_objects_interrupt(objects);
    assert_error(leat_upload_finish(upload), LEAT_ERR_UNAVAILABLE, "interrupted");
    leat_upload_close(upload);
    assert_error(leat_objects_put(objects, "a", LEAT_NULL), LEAT_ERR_UNAVAILABLE, "interrupted");
    assert_error(leat_objects_list(objects, "", note, &text), LEAT_ERR_UNAVAILABLE, "interrupted");
}

Test(objects, urls_are_decoded_or_corrected)
{
    reopen("two%20words/");
    put("a", "x");
    cr_assert_eq(access(path_of("two words/a"), F_OK), 0);

    const char *cases[][2] = {{"/var/lake", "write file:///var/lake"},
                              {"lake", "whole path"},
                              {"file://var/lake", "three slashes"},
                              {"file:lake", "three slashes"},
                              {"files:///lake", "write file:///lake"},
                              {"file:///100%", "%25"},
                              {"file:///a%00b", "escape"},
                              {"s3a://bucket/x", "write s3://bucket/x"},
                              {"s3:/bucket", "write s3://bucket"},
                              {"https://example.com/bucket", "AWS_ENDPOINT_URL"},
                              {"ftp://me:secret@example.com", "this is no URL"},
                              {"gs://bucket", "s3://BUCKET/PREFIX"},
                              {NULL, "file:///FOLDER"}};
    leat_objects *other = NULL;
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_error(leat_objects_open(cases[i][0], NULL, &other), LEAT_ERR_SETTING, cases[i][1]);
    cr_assert_null(other);
}

Test(objects, every_allocation_may_fail)
{
    put("a/b", "x");
    bool failed = true;
    for (int count = 0; failed; count++) {
        leat_upload *upload = NULL;
        leat_buf out = {0};
        fail_allocation_after(count);
        leat_error *error = leat_upload_begin(objects, "a/c", &upload);
        if (!error) error = leat_upload_finish(upload);
        if (!error) error = leat_objects_list(objects, "", note, &out);
        if (!error) error = leat_objects_get(objects, "a/b", 0, 1, &out);
        failed = allocation_failed();
        cr_assert_eq(error != NULL, failed, "allocation %d", count);
        leat_error_free(error);
        leat_upload_close(upload);
        leat_buf_free(&out);
    }
}

static ino_t inode_of(const char *name)
{
    struct stat status;
    cr_assert_eq(stat(path_of(name), &status), 0);
    return status.st_ino;
}

Test(objects, a_copy_is_a_link_that_outlives_its_source)
{
    put(".hoodie/.temp/x", "rows");
    assert_ok(leat_objects_copy(objects, ".hoodie/.temp/x", "a=%2F/k=a b/x.parquet"));
    assert_ok(leat_objects_copy(objects, ".hoodie/.temp/x", "a=%2F/k=a b/x.parquet"));
    assert_ok(leat_objects_copy(objects, ".hoodie/.temp/x", ".hoodie/.temp/x"));
    cr_assert_eq(inode_of("deep/root/.hoodie/.temp/x"),
                 inode_of("deep/root/a=%2F/k=a b/x.parquet"));
    put(".hoodie/.temp/x", "other rows");
    assert_ok(leat_objects_delete(objects, ".hoodie/.temp/x"));
    assert_text(got("a=%2F/k=a b/x.parquet", 0, LEAT_TO_END), "rows");

    assert_error(leat_objects_copy(objects, ".hoodie/.temp/x", "late/x"), LEAT_ERR_NOT_FOUND,
                 ".hoodie/.temp/x");
    assert_error(leat_objects_copy(objects, "a=%2F", "late/x"), LEAT_ERR_NOT_FOUND, "late/x");
    assert_error(leat_objects_copy(objects, "gone", "gone"), LEAT_ERR_NOT_FOUND, "gone");
    cr_assert_eq(count_entries("deep/root/late"), -1);
    assert_text(listed(""), "a=%2F/k=a b/x.parquet=4 ");
}

Test(objects, a_copy_needs_a_name_that_is_free_for_an_object)
{
    put("a/b", "rows");
    assert_error(leat_objects_copy(objects, "a/b", "a"), LEAT_ERR_ARGUMENT, "both");
    assert_error(leat_objects_copy(objects, "a/b", "a/b/c"), LEAT_ERR_ARGUMENT, "both");
    assert_error(leat_objects_copy(objects, "a/b", "../c"), LEAT_ERR_ARGUMENT, "'..'");
    assert_error(leat_objects_copy(objects, "../c", "c"), LEAT_ERR_ARGUMENT, "'..'");
    assert_error(leat_objects_copy(objects, "a/b", ".leat-staging/c"), LEAT_ERR_ARGUMENT,
                 "reserved");
    cr_assert_eq(mkdir(path_of("deep/root/empty"), 0777), 0);
    assert_ok(leat_objects_copy(objects, "a/b", "empty"));
    assert_text(got("empty", 0, LEAT_TO_END), "rows");
}

Test(objects, nothing_shows_beside_an_object_that_is_on_its_way)
{
    put("day=1/a.parquet", "rows");
    leat_upload *upload = NULL;
    assert_ok(leat_upload_begin(objects, "day=1/b.parquet", &upload));
    assert_ok(leat_upload_write(upload, LEAT_LITERAL("half")));
    cr_assert_eq(count_entries("deep/root/day=1"), 1);
    DIR *entries = opendir(path_of("deep/root/.leat-staging"));
    for (const struct dirent *next; (next = readdir(entries));)
        cr_assert_null(strstr(next->d_name, "parquet"));
    closedir(entries);
    leat_upload_close(upload);
}
