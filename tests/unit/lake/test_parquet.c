#include "tests/unit/lake/parquet_support.h"

static leat_buf file, written, rows;

static void release(void)
{
    leat_buf_free(&file);
    leat_buf_free(&written);
    leat_buf_free(&rows);
}

TestSuite(parquet, .fini = release);

Test(parquet, random_schemas_and_rows_come_back)
{
    static const size_t counts[] = {0, 1, 9, 17, 129, 300, 2000};
    static const size_t budgets[] = {0, 2000, 100000};
    for (uint64_t round = 1; round <= 150; round++) {
        uint64_t seed = round;
        leat__schema *schema = invent_schema(&seed);
        leat__parquet_options options = {.schema = schema,
                                         .compression = (leat_lake_compression)(round % 2),
                                         .row_group_bytes = budgets[round % COUNT(budgets)]};
        write_invented(&seed, options, counts[round % COUNT(counts)], &file, &written);
        must(read_file(&file, round % 4 ? schema : NULL, &rows));
        cr_assert(same(&rows, &written), "round %d: %s", (int)round, schema->text);

        leat__parquet_reader *reader = NULL;
        leat__blob blob = leat__blob_of_bytes(leat_buf_bytes(&file), "file");
        must(leat__parquet_reader_new(&blob, NULL, &reader));
        cr_assert_str_eq(leat__parquet_schema(reader)->text, schema->text);
        leat__parquet_reader_free(reader);
        leat__schema_free(schema);
        release();
    }
}

Test(parquet, the_widest_and_the_deepest_schemas_come_back)
{
    enum {
        WIDE = 3000,
        DEEP = LEAT__MAX_COLUMN_DEPTH - 1
    };
    static leat__column wide[WIDE], deep[DEEP];
    static char names[WIDE][16];
    uint64_t seed = 1;
    for (int i = 0; i < WIDE; i++) {
        snprintf(names[i], sizeof names[i], "c%d", i);
        wide[i] = (leat__column){names[i], (leat__column_kind)(i % 7), .nullable = i % 2};
    }
    leat__schema *schema =
        schema_of(&(leat__column)COLUMN("t", STRUCT, .children = wide, .child_count = WIDE));
    write_invented(&seed, (leat__parquet_options){.schema = schema, .row_group_bytes = 1 << 19}, 60,
                   &file, &written);
    assert_ok(read_file(&file, NULL, &rows));
    cr_assert(same(&rows, &written));
    leat__schema_free(schema);
    release();

    for (int i = 0; i < DEEP - 1; i++) {
        deep[i] = (leat__column)COLUMN("c", LIST, true, .children = &deep[i + 1], .child_count = 1);
        leat_buf_append(&written, LEAT_LITERAL("\2\2"));
    }
    deep[DEEP - 1] = (leat__column)OPTIONAL("c", INT);
    leat_buf_append(&written, LEAT_LITERAL("\2\x54"));
    for (int i = 0; i < DEEP - 1; i++)
        leat__buf_put(&written, 0);
    schema = SCHEMA(deep[0]);
    leat__parquet_writer *writer = writer_to(&file, (leat__parquet_options){.schema = schema});
    assert_ok(leat__parquet_write(writer, leat_buf_bytes(&written), LEAT_NULL));
    finish(writer);
    assert_ok(read_file(&file, NULL, &rows));
    cr_assert(same(&rows, &written));
    leat__schema_free(schema);
}

Test(parquet, the_writer_holds_its_budget_at_most_and_knows_its_size)
{
    enum {
        BUDGET = 200000,
        ROWS = 60000,
        NOISE_BYTES = 16
    };
    leat__schema *schema = SCHEMA(REQUIRED("noise", BYTES), REQUIRED("same", STRING));
    leat__parquet_writer *writer =
        writer_to(&file, (leat__parquet_options){.schema = schema, .row_group_bytes = BUDGET});
    uint64_t seed = 1;
    size_t most_held = 0;
    for (size_t i = 1; i <= ROWS; i++) {
        uint64_t noise[] = {any_word(&seed), any_word(&seed)};
        leat_buf_clear(&rows);
        put_text(&rows, (leat_bytes){noise, NOISE_BYTES});
        must(leat__parquet_write(writer, leat_buf_bytes(&rows), LEAT_LITERAL("\x08same")));
        if (i * NOISE_BYTES > file.size + most_held) most_held = i * NOISE_BYTES - file.size;
    }
    cr_assert(most_held > BUDGET / 4 && most_held < BUDGET, "%zu", most_held);

    uint64_t estimate = leat__parquet_size(writer);
    leat__parquet_summary summary;
    assert_ok(leat__parquet_finish(writer, &summary));
    cr_assert(summary.rows == ROWS && summary.bytes == file.size && !summary.patch_count);
    cr_assert(estimate > file.size * 95 / 100 && estimate < file.size * 105 / 100);
    cr_assert_lt(file.size, ROWS * NOISE_BYTES * 105 / 100);
    leat__parquet_writer_free(writer);
    leat__schema_free(schema);
}

Test(parquet, the_writer_refuses_a_damaged_row)
{
    leat__schema *schema = SCHEMA(REQUIRED("flag", BOOLEAN), OPTIONAL("count", INT),
                                  COLUMN("tags", LIST, CHILDREN(REQUIRED("element", STRING))));
    const struct {
        leat_bytes head, rest;
        const char *message;
    } cases[] = {
        {LEAT_NULL, LEAT_NULL, "column 'flag'"},
        {LEAT_NULL, LEAT_LITERAL("\2\0\0"), "column 'flag'"},
        {LEAT_NULL, LEAT_LITERAL("\1\4\0"), "column 'count'"},
        {LEAT_NULL, LEAT_LITERAL("\1\2\x80\x80\x80\x80\x10\0"), "column 'count'"},
        {LEAT_LITERAL("\1\2"), LEAT_LITERAL("\2\0"), "column 'count'"},
        {LEAT_NULL, LEAT_LITERAL("\1\0\1\2x\0"), "column 'tags'"},
        {LEAT_NULL, LEAT_LITERAL("\1\0\2\1x\0"), "column 'tags'"},
        {LEAT_NULL, LEAT_LITERAL("\1\0\2\2x"), "column 'tags'"},
        {LEAT_NULL, LEAT_LITERAL("\1\0\xFE\xFF\xFF\xFF\xFF\x7F\0"), "column 'tags'"},
        {LEAT_LITERAL("\1\0\0"), LEAT_LITERAL("xy"), "2 bytes after its last column"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        leat__parquet_writer *writer = writer_to(&file, (leat__parquet_options){.schema = schema});
        assert_error(leat__parquet_write(writer, cases[i].head, cases[i].rest), LEAT_ERR_BAD_RECORD,
                     cases[i].message);
        leat__parquet_writer_free(writer);
    }
    leat__schema_free(schema);
}

Test(parquet, the_writer_refuses_columns_that_do_not_suit_their_option)
{
    leat__schema *schema = SCHEMA(REQUIRED("flag", BOOLEAN), OPTIONAL("name", STRING),
                                  COLUMN("tags", LIST, CHILDREN(REQUIRED("element", STRING))));
    static const char *const unsuited[] = {"flag", "tags", "absent"};
    leat__parquet_writer *writer = NULL;
    for (size_t i = 0; i < COUNT(unsuited); i++) {
        leat__parquet_options bloom = {.schema = schema, .bloom_column = unsuited[i]};
        leat__parquet_options patch = {.schema = schema, .patchable_column = unsuited[i]};
        assert_error(leat__parquet_writer_new(&bloom, &writer), LEAT_ERR_ARGUMENT, unsuited[i]);
        assert_error(leat__parquet_writer_new(&patch, &writer), LEAT_ERR_ARGUMENT, unsuited[i]);
    }

    /* A second value, in the same row group or in another. */
    for (size_t budget = 0; budget <= 1; budget++) {
        leat__parquet_summary summary;
        writer = writer_to(&file, (leat__parquet_options){.schema = schema,
                                                          .row_group_bytes = budget,
                                                          .patchable_column = "name"});
        assert_ok(leat__parquet_write(writer, LEAT_LITERAL("\1\2\2x\0"), LEAT_NULL));
        leat_error *error = leat__parquet_write(writer, LEAT_LITERAL("\1\2\2y\0"), LEAT_NULL);
        assert_error(error ? error : leat__parquet_finish(writer, &summary), LEAT_ERR_ARGUMENT,
                     "'name' must have one value");
        leat__parquet_writer_free(writer);
    }
    leat__schema_free(schema);
}

Test(parquet, implied_columns_read_as_if_each_row_had_them)
{
    leat__schema *schema =
        SCHEMA(OPTIONAL("time", STRING), OPTIONAL("number", STRING), OPTIONAL("key", STRING),
               REQUIRED("place", STRING), REQUIRED("count", LONG));
    const leat__parquet_implied implied[] = {{"place", ""}, {"time", "noon"}, {"key", NULL}};
    /* Several row groups; and one with more rows than a constant's page takes. */
    const size_t budgets[] = {20000, 0}, counts[] = {20000, 140000};
    for (size_t i = 0; i < COUNT(budgets); i++) {
        leat_buf_clear(&file);
        leat_buf_clear(&written);
        leat__parquet_writer *writer =
            writer_to(&file, (leat__parquet_options){.schema = schema,
                                                     .row_group_bytes = budgets[i],
                                                     .patchable_column = "time",
                                                     .implied = implied,
                                                     .implied_count = COUNT(implied)});
        for (size_t row = 0; row < counts[i]; row++) {
            const char cell[] = {2, 4, (char)(row % 127), (char)(row / 127 % 127)};
            const char count = (char)(row % 100);
            leat_bytes number = row % 7 ? (leat_bytes){cell, sizeof cell} : LEAT_LITERAL("\0");
            must(leat__parquet_write(writer, number, (leat_bytes){&count, 1}));
            leat_buf_append(&written, LEAT_LITERAL("\2\10noon"));
            leat_buf_append(&written, number);
            leat_buf_append(&written, number);
            leat_buf_append(&written, (leat_bytes){(char[]){0, count}, 2});
        }
        finish(writer);
        assert_ok(read_file(&file, schema, &rows));
        cr_assert(same(&rows, &written));
    }

    const leat__parquet_implied unsuited[] = {{"count", "1"}, {"time", NULL}, {"place", NULL}};
    for (size_t i = 0; i < COUNT(unsuited); i++) {
        leat__parquet_writer *writer = NULL;
        leat__parquet_options options = {schema, .implied = &unsuited[i], .implied_count = 1};
        assert_error(leat__parquet_writer_new(&options, &writer), LEAT_ERR_ARGUMENT,
                     unsuited[i].column);
    }
    leat__schema_free(schema);
}

static leat_error *refuse_piece(leat_bytes piece, void *user)
{
    (void)piece;
    (void)user;
    return leat_error_new(LEAT_ERR_IO, "the disk is full");
}

Test(parquet, the_outlets_error_is_passed_on)
{
    leat__schema *schema = SCHEMA(REQUIRED("id", LONG));
    leat__parquet_options options = {.schema = schema, .outlet = {refuse_piece, NULL}};
    leat__parquet_writer *writer = NULL;
    leat__parquet_summary summary;
    assert_ok(leat__parquet_writer_new(&options, &writer));
    assert_error(leat__parquet_finish(writer, &summary), LEAT_ERR_IO, "the disk is full");
    leat__parquet_writer_free(writer);
    leat__schema_free(schema);
}

static leat_error *write_and_read(const leat__parquet_options *options)
{
    leat__parquet_writer *writer = NULL;
    leat__parquet_summary summary;
    leat_error *error = leat__parquet_writer_new(options, &writer);
    leat_buf_clear(&file);
    leat_buf_clear(&written);
    for (char i = 0; !error && i < 40; i++) {
        const char row[] = {4, 'k', i, 2, 2, 'n', 4, (char)(i % 3 * 2), 6, 0};
        leat_buf_append(&written, (leat_bytes){row, sizeof row});
        error = leat__parquet_write(writer, (leat_bytes){row, sizeof row}, LEAT_NULL);
    }
    if (!error) error = leat__parquet_finish(writer, &summary);
    leat__parquet_writer_free(writer);
    return error ? error : read_file(&file, options->schema, &rows);
}

Test(parquet, any_allocation_may_fail)
{
    leat__schema *schema = SCHEMA(REQUIRED("key", STRING), OPTIONAL("name", STRING),
                                  COLUMN("sizes", LIST, CHILDREN(REQUIRED("element", INT))));
    leat__parquet_options options = {.schema = schema,
                                     .outlet = {keep_piece, &file},
                                     .bloom_column = "key",
                                     .patchable_column = "name"};
    assert_ok(write_and_read(&options)); /* The test's own buffers now have their size. */
    int count = 0;
    for (bool failed = true; failed; count++) {
        fail_allocation_after(count);
        leat_error *error = write_and_read(&options);
        failed = allocation_failed();
        if (failed)
            cr_assert_eq(leat_error_get_code(error), LEAT_ERR_NO_MEMORY, "allocation %d", count);
        else
            cr_assert(!error && same(&rows, &written));
        leat_error_free(error);
    }
    cr_assert_gt(count, 30);
    leat__schema_free(schema);
}
