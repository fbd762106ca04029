/* The stored bytes, which must never change, and what a copy makes of a log that is not right. */
#include "fixture.h"

#include "state/changelog.h"
#include <stdlib.h>

static test_node node;
static test_copy writer, follower;
static test_log log_;

static void set_up(void)
{
    node = node_open(MEMORY_DISK, 64 * MEGABYTE);
    copy_open(&writer, &node, "writer");
    copy_open(&follower, &node, "follower");
}

static void tear_down(void)
{
    copy_close(&writer);
    copy_close(&follower);
    node_close(&node);
    log_free(&log_);
}

TestSuite(formats, .init = set_up, .fini = tear_down);

static void assert_hex(leat_bytes bytes, const char *expected)
{
    leat_buf hex = {0};
    for (size_t i = 0; i < bytes.size; i++)
        leat_buf_printf(&hex, "%02x", ((const unsigned char *)bytes.data)[i]);
    cr_expect_str_eq(hex.data, expected, "got %s", hex.data);
    leat_buf_free(&hex);
}

static void commit_sample(void)
{
    writer.access.timestamp_ms = WALL_MS - 2;
    put_text(&writer, "a", "one");
    put_text(&writer, "b", NULL);
    copy_seal(&writer, LEAT_LITERAL("P"), 1000, &log_);
    leat__state_commit(writer.state, 5);
}

/** Commits an epoch of three parts. */
static void commit_long_epoch(char filling)
{
    char value[301] = {0};
    memset(value, filling, 300);
    put_text(&writer, "long", value);
    copy_seal(&writer, LEAT_NULL, 200, &log_);
    leat__state_commit(writer.state, (int64_t)log_.count);
    cr_assert_eq(log_.count % 3, 0);
}

static uint64_t followed_sequence(void)
{
    return leat__state_position(follower.state, NULL).sequence;
}

Test(formats, changelog_bytes)
{
    commit_sample();
    assert_hex(leat_buf_bytes(&log_.records[0]), "0801"           /* version */
                                                 "1001"           /* sequence */
                                                 "1807"           /* grant */
                                                 "2080d095ffbc31" /* sealed_ms */
                                                 "3001"           /* part_count */
                                                 "3a10"           /* body: */
                                                 "0150"           /*   the progress */
                                                 "017302"         /*   store "s", two changes */
                                                 "020161036f6e6503"
                                                 "010162"
                                                 "417cc9051b09ef803b");
}

static void *open_raw_disk(void)
{
    const leat__disks *disks = memory_disk_interface(node.disk);
    void *disk = NULL;
    MUST(leat__state_flush(writer.state));
    copy_close(&writer);
    writer.state = NULL;
    MUST(disks->open(disks->user, "writer", &disk));
    return disk;
}

Test(formats, disk_bytes)
{
    commit_sample();
    const leat__disks *disks = memory_disk_interface(node.disk);
    void *disk = open_raw_disk();
    void *cursor = NULL;
    leat__pair pair;
    MUST(disks->cursor_open(disk, LEAT_LITERAL("\0"), LEAT_LITERAL("\xff"), false, &cursor));
    MUST(disks->cursor_next(cursor, &pair));
    assert_hex(pair.key, "00");
    assert_hex(pair.value, "0801100118072080d095ffbc312805"
                           "321001000000000000000000000000000000"
                           "3a0150420173");
    MUST(disks->cursor_next(cursor, &pair));
    assert_hex(pair.key, "730061");
    assert_hex(pair.value, "00fc9fabfef962046f6e65");
    MUST(disks->cursor_next(cursor, &pair));
    cr_assert_null(pair.key.data);
    disks->cursor_close(cursor);
    disks->close(disk);
}

static leat_error *give_once(void *source, leat__pair *pair)
{
    *pair = *(leat__pair *)source;
    *(leat__pair *)source = (leat__pair){LEAT_NULL, LEAT_NULL};
    return NULL;
}

Test(formats, refuses_a_disk_from_a_later_release)
{
    const leat__disks *disks = memory_disk_interface(node.disk);
    void *disk = open_raw_disk();
    leat__pair summary = {LEAT_LITERAL("\0"), LEAT_LITERAL("\x08\x02")};
    MUST(disks->write(disk, give_once, &summary));
    disks->close(disk);
    MUST_FAIL(leat__state_open(node.storage, "writer", (leat__topic_id){{0}}, &writer.state),
              LEAT_ERR_VERSION, "'writer'");
}

Test(formats, no_damaged_record_takes_effect)
{
    commit_sample();
    leat_buf *record = &log_.records[0];
    for (size_t bit = 0; bit < 8 * record->size; bit++) {
        ((unsigned char *)record->data)[bit / 8] ^= (unsigned char)(1U << bit % 8);
        leat_error *error = copy_apply(&follower, &log_, 0);
        leat_error_code code = leat_error_get_code(error);
        cr_assert(code == LEAT_ERR_CORRUPT || code == LEAT_ERR_VERSION, "bit %zu", bit);
        leat_error_free(error);
        ((unsigned char *)record->data)[bit / 8] ^= (unsigned char)(1U << bit % 8);
    }
    MUST_FAIL(leat__state_apply(follower.state, 3, LEAT_NULL), LEAT_ERR_CORRUPT, "offset 3");
    MUST_FAIL(leat__state_apply(follower.state, 3, LEAT_LITERAL("\x08\x02")), LEAT_ERR_VERSION,
              "format 2");
    cr_assert_eq(followed_sequence(), 0);
}

Test(formats, an_unknown_kind_of_change_undoes_its_epoch)
{
    leat__changelog_writer forged = {0};
    leat__sealed sealed = {0};
    leat__changelog_begin(&forged, 0, LEAT_NULL);
    leat__changelog_store(&forged, LEAT_LITERAL("s"), 2);
    leat__changelog_change(&forged, LEAT_LITERAL("k"), &(leat__value){.bytes = {"v", 1}});
    leat_buf_append(&forged.body, LEAT_LITERAL("\x80\x02"));
    MUST(leat__changelog_finish(&forged, 1, GRANT, 1000, &sealed));
    MUST_FAIL(leat__state_apply(follower.state, 0, sealed.parts[0]), LEAT_ERR_VERSION,
              "unknown kind");
    cr_assert(owner_sees(&follower, "k", NULL));
    leat__changelog_writer_free(&forged);
}

Test(formats, names_what_is_missing)
{
    for (int epoch = 0; epoch < 4; epoch++)
        commit_long_epoch("abcd"[epoch]);
    MUST_FAIL(copy_apply(&follower, &log_, 9), LEAT_ERR_DATA_LOSS, "epochs 1 to 3");
    MUST_FAIL(copy_apply(&follower, &log_, 2), LEAT_ERR_DATA_LOSS, "parts 0 to 1 of epoch 1");
    MUST(copy_apply(&follower, &log_, 0));
    MUST_FAIL(copy_apply(&follower, &log_, 2), LEAT_ERR_DATA_LOSS, "parts 1 to 1 of epoch 1");
    cr_assert_eq(followed_sequence(), 0);
}

Test(formats, an_epoch_may_begin_again)
{
    commit_long_epoch('a');
    static const size_t offsets[] = {0, 1, 0, 1};
    for (size_t i = 0; i < 4; i++)
        MUST(copy_apply(&follower, &log_, offsets[i]));
    cr_assert(query_sees(&follower, "long", NULL));
    MUST(copy_apply(&follower, &log_, 2));
    cr_assert_eq(leat_store_get(follower.store, LEAT_LITERAL("long")).size, 300);
    cr_assert_eq(leat__state_position(follower.state, NULL).next_offset, 3);
}

Test(formats, notices_another_history)
{
    commit_sample();
    leat__sealed sealed;
    MUST(leat__state_seal(follower.state, &(leat__seal){.grant = 8, .part_bytes = 99}, &sealed));
    MUST_FAIL(copy_apply(&follower, &log_, 0), LEAT_ERR_ARGUMENT, "uncommitted");
    leat__state_commit(follower.state, 1);
    MUST_FAIL(copy_apply(&follower, &log_, 0), LEAT_ERR_CORRUPT, "under grant 8");
}

Test(formats, large_values_and_progress_span_records)
{
    size_t size = 3 * MEGABYTE;
    char *bytes = malloc(size);
    for (size_t i = 0; bytes && i < size; i++)
        bytes[i] = (char)(i % 251);
    leat_bytes large = {bytes, size};
    leat_store_put(copy_store(&writer, "unknown"), LEAT_LITERAL("k"), large);
    copy_seal(&writer, large, 100000, &log_);
    for (size_t i = 0; i < log_.count; i++)
        MUST(copy_apply(&follower, &log_, i));
    MUST(leat__state_flush(follower.state));
    copy_close(&follower);
    copy_open(&follower, &node, "follower");

    leat__reading reading = {0};
    MUST(leat__state_read(follower.state, "unknown", LEAT_LITERAL("k"), &reading));
    cr_assert(leat_bytes_equal(leat_buf_bytes(&reading.value), large));
    cr_assert(leat_bytes_equal(leat_buf_bytes(&reading.progress), large));
    leat_buf_free(&reading.value);
    leat_buf_free(&reading.progress);
    free(bytes);
}
