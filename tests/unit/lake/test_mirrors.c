/* Updates of Iceberg and Delta that fail at each request in turn, or sleep there while others work
 * on. A reader looks after every change to the storage. */
#include "mirrors_support.h"

/* The first goes from one commit to another. False if that takes fewer requests. */
static bool strike(fault kind, int from, int to, int wakes_at, int64_t request)
{
    begin_world();
    add_usual_commits();
    world.storage.fault = kind;
    world.wakes_at = wakes_at;
    update_through(&world.first, 1, from);
    world.storage.watching = true;
    world.first.way.countdown = request;
    leat_error *error = update_mirrors(&world.first, to);
    bool struck = world.first.way.countdown < 0;
    world.first.way.countdown = SPARED;
    if (kind == SLEEP || !struck)
        assert_ok(error);
    else
        assert_error(error, LEAT_ERR_UNAVAILABLE, "down");
    if (kind != SLEEP) {
        collect_garbage();
        update_through(&world.first, to, to);
    }
    assert_settled(struck && wakes_at > to ? wakes_at : to);
    end_world();
    return struck;
}

static void strike_each_request(fault kind, int from, int to, int wakes_at, int64_t usual_step)
{
    int64_t request = 0, step = getenv("LEAT_FULL") ? 1 : usual_step;
    while (strike(kind, from, to, wakes_at, request))
        request += step;
    cr_assert_gt(request, 15);
}

Test(mirrors, the_first_update_fails_at_each_request)
{
    strike_each_request(LOSE_REQUEST, 0, 2, 0, 3);
    strike_each_request(LOSE_REPLY, 0, 2, 0, 1);
}

Test(mirrors, a_clustering_and_an_expiry_fail_at_each_request)
{
    strike_each_request(LOSE_REQUEST, 12, 13, 0, 11);
    strike_each_request(LOSE_REPLY, 12, 13, 0, 5);
}

Test(mirrors, catching_up_after_a_long_time_off_fails_at_each_request)
{
    strike_each_request(LOSE_REPLY, 2, LAST, 0, 11);
}

Test(mirrors, two_race_to_the_same_commit_or_the_next)
{
    strike_each_request(SLEEP, 6, 7, 7, 7);
    strike_each_request(SLEEP, 6, 8, 7, 7);
    strike_each_request(SLEEP, 6, 7, 8, 7);
}

Test(mirrors, a_zombie_wakes_at_each_request_after_its_version_has_expired)
{
    strike_each_request(SLEEP, 0, 2, LAST, 7);
    strike_each_request(SLEEP, 9, 11, LAST, 11);
}

Test(mirrors, a_format_is_turned_on_late, .init = begin_world, .fini = end_world)
{
    add_usual_commits();
    unsigned formats = BOTH;
    assert_ok(leat__mirrors_find(world.reader.table, &formats));
    cr_assert_eq(formats, 0);
    world.first.mirrors.formats = LEAT__DELTA;
    update_through(&world.first, 1, LAST);
    assert_ok(leat__mirrors_find(world.reader.table, &formats));
    cr_assert_eq(formats, LEAT__DELTA);
    update_through(&world.other, LAST, LAST);
    assert_settled(LAST);
}

Test(mirrors, a_watermark_alone_makes_a_step, .init = begin_world, .fini = end_world)
{
    add_usual_commits();
    world.commits[10].notes.watermark = "2011-12-09T12:50:00Z";
    update_through(&world.first, 1, 5);
    assert_settled(4);
    update_through(&world.first, 6, 10);
    assert_settled(10);
    for (size_t format = 0; format < 2; format++)
        cr_assert_str_eq(newest_mark(format).watermark, "2011-12-09T12:50:00Z");
}

Test(mirrors, an_idle_update_reads_only_the_hints_and_mends_them, .init = begin_world,
     .fini = end_world)
{
    add_usual_commits();
    update_through(&world.first, 1, LAST);
    size_t files;
    all_files(&files);
    cr_assert_eq(world.first.footers, files - 2, "each footer is read once");
    cr_assert_eq(collect_garbage(), 0);
    world.first.way.requests = 0;
    update_through(&world.first, LAST, LAST);
    cr_assert_eq(world.first.way.requests, 2);
    assert_ok(
        leat_objects_put(world.reader.table, "metadata/version-hint.text", LEAT_LITERAL("3")));
    assert_ok(
        leat_objects_put(world.reader.table, "_delta_log/_last_checkpoint", LEAT_LITERAL("{")));
    update_through(&world.first, LAST, LAST);
    assert_settled(LAST);
}

/* What 100 commits read, for a table that begins with so many files. */
static size_t bytes_read_after(size_t files)
{
    begin_world();
    world.first.mirrors.formats = LEAT__ICEBERG;
    add_commit(files, 0, false);
    update_through(&world.first, 0, 0);
    world.first.bytes_read = 0;
    for (int n = 1; n <= 100; n++) {
        add_commit(2, n % 4 ? 0 : 3, false);
        update_through(&world.first, n, n);
        cr_assert_leq(count_objects(&world.storage, "-m-"), files / LEAT__MANIFEST_FILES + 16);
    }
    leat__inventory inventory = inventory_at(100, false);
    assert_iceberg_history(&inventory);
    size_t bytes = world.first.bytes_read;
    end_world();
    return bytes;
}

Test(mirrors, a_commit_costs_no_more_in_a_larger_table)
{
    cr_assert_lt(bytes_read_after(3000), bytes_read_after(1) * 11 / 10);
}

static memory_object *last_object(const char *part)
{
    memory_object *found = NULL;
    for (memory_object *at = world.storage.objects.first; at; at = at->next)
        if (strstr(at->name, part)) found = at;
    return found;
}

Test(mirrors, a_check_says_what_differs, .init = begin_world, .fini = end_world)
{
    add_usual_commits();
    update_through(&world.first, 1, 4);
    leat_objects *table = world.reader.table;
    leat__inventory inventory = inventory_at(4, false);
    assert_ok(leat__mirrors_check(table, &inventory));
    inventory.files->removed = inventory.files->removed ? NULL : inventory.files->added;
    assert_error(leat__mirrors_check(table, &inventory), LEAT_ERR_CORRUPT, inventory.files->path);

    inventory = inventory_at(4, false);
    const char *parts[] = {"/00000000000000000002.json", "-m-", "-snap-", "/v4."};
    for (size_t i = 0; i < COUNT(parts); i++) {
        last_object(parts[i])->content.size -= 2;
        assert_error(leat__mirrors_check(table, &inventory), LEAT_ERR_CORRUPT, parts[i]);
    }
}

Test(mirrors, the_metadata_of_another_table_is_refused, .init = begin_world, .fini = end_world)
{
    add_usual_commits();
    update_through(&world.first, 1, 1);
    world.commits[2].notes.identity = "another";
    for (unsigned format = LEAT__ICEBERG; format <= LEAT__DELTA; format++) {
        world.first.mirrors.formats = format;
        assert_error(update_mirrors(&world.first, 2), LEAT_ERR_DATA_LOSS, "another writer");
    }
}

Test(mirrors, an_update_runs_out_of_memory_at_each_allocation)
{
    bool failed = true;
    for (int count = 0; failed; count += getenv("LEAT_FULL") ? 1 : 61) {
        begin_world();
        add_usual_commits();
        update_through(&world.first, 6, 6);
        leat__inventory inventory = inventory_at(8, false);
        fail_allocation_after(count);
        leat_error *error =
            leat__mirrors_update(&world.first.mirrors, world.first.table, &inventory);
        failed = allocation_failed();
        cr_assert(!error || leat_error_get_code(error) == LEAT_ERR_NO_MEMORY, "%d: %s", count,
                  leat_error_message(error));
        leat_error_free(error);
        update_through(&world.other, 8, 8);
        assert_settled(8);
        end_world();
    }
}

Test(mirrors, each_spelling_of_a_folder_has_one_location)
{
    static const char *const urls[][2] = {{"file:///a%20b/c%25", "file:///a b/c%"},
                                          {"FILE://localhost/a//./x/../b/", "file:///a/b"},
                                          {"file:/a", "file:///a"},
                                          {"S3://bucket/a%20b/", "s3://bucket/a%20b"}};
    leat_arena arena = {0};
    for (size_t i = 0; i < COUNT(urls); i++) {
        leat_objects *table = NULL;
        assert_ok(leat_objects_new(urls[i][0], &BACKEND, NULL, &table));
        cr_assert_str_eq(leat__iceberg_location(table, &arena), urls[i][1]);
        leat_objects_close(table);
    }
    leat__arena_release(&arena);
}
