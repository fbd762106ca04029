/* RocksDB's folders, and what can go wrong with them. */
#include "fixture.h"

#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static test_node node;
static test_copy copy;

static void set_up(void)
{
    node = node_open(ROCKS_DISK, 1);
    copy_open(&copy, &node, "copy");
    put_text(&copy, "flushed", "yes");
    copy_commit(&copy, NULL);
    MUST(leat__state_flush(copy.state));
    leat__state_tidy(copy.state);
}

static void tear_down(void)
{
    copy_close(&copy);
    node_close(&node);
}

TestSuite(disks, .init = set_up, .fini = tear_down);

static void close_copy(void)
{
    copy_close(&copy);
    copy.state = NULL;
}

static leat_error *try_to_open(const char *name)
{
    return leat__state_open(node.storage, name, (leat__topic_id){{2}}, &copy.state);
}

/** The last of the copy's files that match. */
static const char *find_file(const char *pattern)
{
    static char path[512];
    glob_t found;
    snprintf(path, sizeof path, "%s/copy/%s", node.folder, pattern);
    cr_assert_eq(glob(path, 0, NULL, &found), 0);
    snprintf(path, sizeof path, "%s", found.gl_pathv[found.gl_pathc - 1]);
    globfree(&found);
    return path;
}

static void scribble_on(const char *pattern)
{
    FILE *file = fopen(find_file(pattern), "r+");
    cr_assert_not_null(file);
    cr_assert_geq(fputs("scribble", file), 0);
    cr_assert_eq(fclose(file), 0);
}

/** Stands in for a full disk, which only a privileged test could make. */
static void limit_file_size(rlim_t bytes)
{
    struct rlimit limit;
    signal(SIGXFSZ, SIG_IGN);
    cr_assert_eq(getrlimit(RLIMIT_FSIZE, &limit), 0);
    limit.rlim_cur = bytes ? bytes : limit.rlim_max;
    cr_assert_eq(setrlimit(RLIMIT_FSIZE, &limit), 0);
}

Test(disks, a_copy_keeps_what_was_flushed_and_its_own_changelog)
{
    put_text(&copy, "unflushed", "yes");
    copy_commit(&copy, NULL);
    close_copy();
    MUST(try_to_open("copy"));
    leat__position position = leat__state_position(copy.state, NULL);
    cr_assert_eq(position.sequence, 1);
    cr_assert_eq(position.grant, GRANT);
    cr_assert_eq(position.sealed_ms, WALL_MS);
    cr_assert_eq(position.changelog_id.bytes[0], 1);
    cr_assert(query_sees(&copy, "flushed", "yes"));
    cr_assert(query_sees(&copy, "unflushed", NULL));
}

Test(disks, a_removed_copy_starts_empty)
{
    close_copy();
    cr_assert(leat__storage_has(node.storage, "copy"));
    MUST(leat__storage_remove(node.storage, "copy"));
    MUST(leat__storage_remove(node.storage, "copy"));
    cr_assert_not(leat__storage_has(node.storage, "copy"));
    MUST(try_to_open("copy"));
    cr_assert_eq(leat__state_position(copy.state, NULL).sequence, 0);
    cr_assert(query_sees(&copy, "flushed", NULL));
}

Test(disks, a_name_cannot_leave_the_folder)
{
    MUST_FAIL(try_to_open("a/b"), LEAT_ERR_ARGUMENT, "cannot name");
    MUST_FAIL(try_to_open(""), LEAT_ERR_ARGUMENT, "cannot name");
    MUST_FAIL(leat__storage_remove(node.storage, "copy/."), LEAT_ERR_ARGUMENT, "cannot name");
    cr_assert_not(leat__storage_has(node.storage, "."));
}

Test(disks, a_copy_opens_only_once)
{
    MUST_FAIL(try_to_open("copy"), LEAT_ERR_IO, "is in use");
}

Test(disks, a_damaged_table_is_corrupt)
{
    close_copy();
    scribble_on("*.sst");
    MUST_FAIL(try_to_open("copy"), LEAT_ERR_CORRUPT, node.folder);
}

Test(disks, a_damaged_manifest_is_corrupt)
{
    close_copy();
    scribble_on("MANIFEST-*");
    MUST_FAIL(try_to_open("copy"), LEAT_ERR_CORRUPT, node.folder);
}

Test(disks, a_missing_table_is_corrupt)
{
    close_copy();
    cr_assert_eq(unlink(find_file("*.sst")), 0);
    MUST_FAIL(try_to_open("copy"), LEAT_ERR_CORRUPT, node.folder);
}

Test(disks, a_missing_current_file_is_corrupt)
{
    close_copy();
    cr_assert_eq(unlink(find_file("CURRENT")), 0);
    MUST_FAIL(try_to_open("copy"), LEAT_ERR_CORRUPT, node.folder);
}

Test(disks, damage_while_open_never_reads_as_absent)
{
    scribble_on("*.sst");
    cr_assert_null(leat_store_get(copy.store, LEAT_LITERAL("flushed")).data);
    MUST_FAIL(copy.access.error, LEAT_ERR_CORRUPT, node.folder);
    copy.access.error = NULL;
    cr_assert_null(leat_store_prefix(copy.store, LEAT_LITERAL("f")));
    MUST_FAIL(copy.access.error, LEAT_ERR_CORRUPT, node.folder);
    copy.access.error = NULL;
}

static void survive_full_disk(rlim_t file_bytes)
{
    limit_file_size(file_bytes);
    for (int attempt = 0; attempt < 3; attempt++) {
        put_text(&copy, "later", attempt % 2 ? "odd" : "even");
        copy_commit(&copy, NULL);
        MUST_FAIL(leat__state_flush(copy.state), LEAT_ERR_IO, "is full");
        leat__state_tidy(copy.state);
        cr_assert(query_sees(&copy, "flushed", "yes"));
        cr_assert(owner_sees(&copy, "flushed", "yes"));
        cr_assert(query_sees(&copy, "later", attempt % 2 ? "odd" : "even"));
    }
    limit_file_size(0);
    MUST(leat__state_flush(copy.state));
    close_copy();
    copy_open(&copy, &node, "copy");
    cr_assert(query_sees(&copy, "later", "even"));
    cr_assert(query_sees(&copy, "flushed", "yes"));
}

Test(disks, a_disk_with_no_room_for_the_table_loses_nothing)
{
    survive_full_disk(100);
}

/* Keys in a table's bounds go into the manifest, so long ones make it the larger file. */
Test(disks, a_disk_with_no_room_for_the_manifest_loses_nothing)
{
    char key[4000] = {0};
    memset(key, 'z', sizeof key - 1);
    put_text(&copy, key, "v");
    copy_commit(&copy, NULL);
    MUST(leat__state_flush(copy.state));
    survive_full_disk(3000);
}

Test(disks, a_deletion_is_written_only_if_the_disk_has_the_key)
{
    cr_assert(owner_sees(&copy, "brief", NULL));
    put_text(&copy, "brief", "yes");
    copy_commit(&copy, NULL);
    put_text(&copy, "brief", NULL);
    copy_commit(&copy, NULL);
    MUST(leat__state_flush(copy.state));
    cr_assert_not(leat__state_take_deletions(copy.state));

    const char *const values[] = {NULL, "again", NULL};
    for (size_t i = 0; i < 3; i++) {
        put_text(&copy, "flushed", values[i]);
        copy_commit(&copy, NULL);
    }
    MUST(leat__state_flush(copy.state));
    cr_assert(leat__state_take_deletions(copy.state));
    close_copy();
    copy_open(&copy, &node, "copy");
    cr_assert(owner_sees(&copy, "flushed", NULL) && owner_sees(&copy, "brief", NULL));
}

Test(disks, a_small_database_keeps_a_small_manifest)
{
    for (int i = 0; i < 200; i++) {
        put_text(&copy, "flushed", i % 2 ? "odd" : "even");
        copy_commit(&copy, NULL);
        MUST(leat__state_flush(copy.state));
    }
    close_copy();
    struct stat status;
    cr_assert_eq(stat(find_file("MANIFEST-*"), &status), 0);
    cr_assert_lt(status.st_size, 24 << 10);
}
