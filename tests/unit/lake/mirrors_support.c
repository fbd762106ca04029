#include "mirrors_support.h"

#define SCHEMA(more)                                                                               \
    "{\"type\":\"record\",\"name\":\"row\",\"fields\":[{\"name\":\"p\",\"type\":\"int\"},"         \
    "{\"name\":\"n\",\"type\":\"long\"}" more "]}"

mirror_world world;

leat__stock *all_files(size_t *count)
{
    *count = world.files.size / sizeof(leat__stock);
    return (void *)world.files.data;
}

static int by_path(const void *a, const void *b)
{
    return strcmp(((const leat__stock *)a)->path, ((const leat__stock *)b)->path);
}

leat__inventory inventory_at(int commit, bool whole)
{
    leat__inventory out = {.commits = world.commits, .commit_count = (size_t)commit + 1};
    const char *time = world.commits[commit].time;
    while (!whole && strcmp(out.commits->time, world.commits[commit].notes.earliest) < 0)
        out.commits++, out.commit_count--;
    size_t count;
    const leat__stock *files = all_files(&count);
    out.files = leat__arena_array(&world.arena, count + 1, sizeof *files);
    for (size_t i = 0; i < count && strcmp(files[i].added, time) <= 0; i++) {
        leat__stock file = files[i];
        if (leat__stock_lives_at(&file, time)) file.removed = NULL;
        if (whole || leat__inventory_keeps(&out, &file)) out.files[out.file_count++] = file;
    }
    qsort(out.files, out.file_count, sizeof *out.files, by_path);
    return out;
}

void add_commit(size_t added, size_t removed, bool clusters)
{
    int number = world.count++;
    char *time = leat_arena_alloc(&world.arena, LEAT__INSTANT_BYTES);
    leat__instant_format(INT64_C(1700000000000) + number * 1000, time);
    world.commits[number] = (leat__kept_commit){
        time, clusters ? LEAT__ACTION_REPLACECOMMIT : LEAT__ACTION_COMMIT,
        .notes = {.schema = number < 6 ? SCHEMA("")
                                       : SCHEMA(",{\"name\":\"m\",\"type\":[\"null\",\"int\"]}"),
                  .identity = "sink",
                  .earliest = number < 7 ? "" : world.commits[(number - 4) / 3 * 3].time,
                  .watermark = ""}};
    size_t count;
    leat__stock *files = all_files(&count);
    for (size_t i = count; removed && i-- > 0;)
        if (!files[i].removed) files[i].removed = time, removed--;
    for (size_t i = 0; i < added; i++) {
        leat__stock file = {
            leat_arena_printf(&world.arena, "p=%zu/%zu_%s.parquet", i % 3, i, time).data,
            .bytes = world.parquet.size, .added = time};
        leat_buf_append(&world.files, (leat_bytes){&file, sizeof file});
    }
}

void add_usual_commits(void)
{
    for (int n = 0; n <= LAST + 1; n++)
        add_commit(n % 5 ? 2 : 0, n % 5 == 3 ? 3U : n % 5 == 4 ? 1U : 0U, n % 5 == 3);
}

leat_error *update_mirrors(process *who, int commit)
{
    leat__inventory inventory = inventory_at(commit, false);
    return leat__mirrors_update(&who->mirrors, who->table, &inventory);
}

void update_through(process *who, int from, int to)
{
    for (int commit = from; commit <= to; commit++)
        assert_ok(update_mirrors(who, commit));
}

leat__mark newest_mark(size_t format)
{
    leat__look look = {world.reader.table, &world.arena, .mark = LEAT__NO_MARK};
    leat__inventory whole = inventory_at(world.count - 1, true);
    assert_ok((format ? &leat__delta_format : &leat__iceberg_format)->check(&look, &whole));
    return look.mark;
}

static void watch(void)
{
    for (size_t format = 0; format < 2; format++) {
        const char *instant = newest_mark(format).instant;
        cr_assert(!world.seen[format] || strcmp(instant, world.seen[format]) >= 0, "it went back");
        world.seen[format] = instant;
    }
}

static void update_by_other(void)
{
    update_through(&world.other, 1, world.wakes_at);
}

static leat_error *get(const char *name, uint64_t offset, uint64_t size, leat_buf *out, void *user)
{
    process *who = user;
    bool is_data = strncmp(name, "p=", 2) == 0;
    leat_error *error = faulty_backend.get(is_data ? "data" : name, offset, size, out, &who->way);
    who->footers += is_data;
    who->bytes_read += out->size;
    return error;
}

static leat_error *gather(leat_bytes piece, void *user)
{
    leat_buf_append(user, piece);
    return NULL;
}

static void write_data_file(void)
{
    leat__schema *schema = NULL;
    leat__parquet_writer *writer = NULL;
    assert_ok(leat__schema_parse(LEAT_LITERAL(SCHEMA("")), NULL, &schema));
    assert_ok(leat__parquet_writer_new(&(leat__parquet_options){.schema = schema,
                                                                .outlet = {gather, &world.parquet},
                                                                .compression = LEAT_LAKE_SNAPPY},
                                       &writer));
    assert_ok(leat__parquet_write(writer, LEAT_LITERAL(""), LEAT_LITERAL("\2\4")));
    assert_ok(leat__parquet_finish(writer, &(leat__parquet_summary){0}));
    leat__parquet_writer_free(writer);
    leat__schema_free(schema);
    assert_ok(leat_objects_put(world.reader.table, "data", leat_buf_bytes(&world.parquet)));
}

void begin_world(void)
{
    memset(&world, 0, sizeof world);
    world.storage = (faulty_storage){.meanwhile = update_by_other, .watch = watch};
    leat_objects_backend backend = faulty_backend;
    backend.get = get;
    process *all[] = {&world.first, &world.other, &world.reader};
    for (size_t i = 0; i < COUNT(all); i++) {
        *all[i] = (process){.mirrors.formats = BOTH, .way = {&world.storage, SPARED, 0}};
        assert_ok(leat_objects_new("memory://table", &backend, all[i], &all[i]->table));
    }
    assert_ok(
        leat_objects_put(world.reader.table, ".hoodie/hoodie.properties",
                         LEAT_LITERAL("hoodie.table.name=t\nhoodie.table.partition.fields=p\n")));
    write_data_file();
}

void end_world(void)
{
    leat_objects_close(world.first.table);
    leat_objects_close(world.other.table);
    leat_objects_close(world.reader.table);
    memory_objects_clear(&world.storage.objects);
    leat_buf_free(&world.parquet);
    leat_buf_free(&world.files);
    leat__arena_release(&world.arena);
}

static leat_error *remove_garbage(const char *name, uint64_t size, void *user)
{
    (void)size;
    ++*(size_t *)user;
    return BACKEND.remove(name, &world.storage.objects);
}

size_t collect_garbage(void)
{
    size_t count = 0;
    assert_ok(leat__mirrors_garbage(world.reader.table, remove_garbage, &count));
    return count;
}

static leat_error *call_entry(leat__file_entry *entry, const char *path, void *roll)
{
    return leat__roll_call(roll, path, entry->bytes);
}

static leat_error *call_action(leat_avro action, const char *path, void *roll)
{
    (void)action;
    return path ? leat__roll_call(roll, path, world.parquet.size) : NULL;
}

void assert_iceberg_history(const leat__inventory *inventory)
{
    leat__look look = {.table = world.reader.table, .arena = &world.arena};
    leat__iceberg_head head = {0};
    leat__roll roll;
    assert_ok(leat__iceberg_load(&look, &(leat__listing){0}, &head));
    assert_ok(leat__iceberg_format.read_hint(look.table, &look.hint));
    cr_assert_eq(look.hint, head.file.version);
    cr_assert_leq(strcmp(head.snapshots->mark.instant, inventory->commits->time), 0);
    for (size_t i = 0; i < head.snapshot_count; i++) {
        leat_buf found = {0};
        assert_ok(leat__roll_begin(inventory, head.snapshots[i].mark, look.arena, &roll));
        assert_ok(leat__manifests_read(look.table, head.location, head.snapshots[i].list,
                                       look.arena, &found));
        const leat__manifest *manifests = (const void *)found.data;
        for (size_t at = 0; at < found.size / sizeof *manifests; at++)
            assert_ok(leat__manifest_read(look.table, head.location, manifests[at].name, call_entry,
                                          &roll));
        assert_ok(leat__roll_end(&roll));
        leat_buf_free(&found);
    }
}

static void assert_delta_history(const leat__inventory *inventory)
{
    leat__look look = {.table = world.reader.table, .arena = &world.arena};
    leat__delta_log log;
    leat__delta_note note;
    leat__roll roll;
    assert_ok(leat__delta_list(&look, &log));
    assert_ok(leat__delta_format.read_hint(look.table, &look.hint));
    cr_assert_eq(look.hint, leat__delta_checkpoint_before(&log, log.newest));
    for (int64_t version = log.oldest; version <= log.newest; version++) {
        assert_ok(leat__delta_read_note(&look, version, &note));
        cr_assert_eq(strcmp(note.mark.instant, inventory->commits->time) <= 0,
                     version == log.oldest);
        assert_ok(leat__roll_begin(inventory, note.mark, look.arena, &roll));
        assert_ok(leat__delta_replay(&look, &log, version, call_action, &roll));
        assert_ok(leat__roll_end(&roll));
    }
}

void assert_settled(int commit)
{
    leat__inventory inventory = inventory_at(commit, false);
    for (size_t format = 0; format < 2; format++)
        cr_assert_str_eq(newest_mark(format).instant, world.commits[commit].time);
    collect_garbage();
    assert_iceberg_history(&inventory);
    assert_delta_history(&inventory);
}
