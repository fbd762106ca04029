#include "lake/upkeep/partition.h"

#include "base/arena.h"
#include "lake/sink/slice.h"
#include "lake/upkeep/survey.h"

leat_error *leat__partition_mark(leat_objects *table, const char *path, const char *instant)
{
    size_t depth = 0;
    for (const char *at = path; *at; at++)
        depth += *at == '/';
    leat_arena arena = {0};
    leat_bytes name = leat_arena_printf(&arena, "%.*s" LEAT__PARTITION_MARKER,
                                        (int)(leat__path_name(path) - path), path);
    leat_bytes content =
        leat_arena_printf(&arena, "commitTime=%s\npartitionDepth=%zu\n", instant, depth);
    leat_error *error = arena.failed ? leat_error_no_memory()
                                     : leat_objects_create(table, name.data, content, &(bool){0});
    leat__arena_release(&arena);
    return error;
}
