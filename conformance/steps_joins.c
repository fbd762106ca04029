/* The steps that join. */
#include "steps.h"

static leat_join_options join_options(builder *build, const step *own)
{
    size_t type = choice(build, own->fields, "type", LEAT_LIST("inner", "left", "outer"));
    leat_join_options options = *LEAT_JOIN(.join = pair_up, .type = (int64_t)type);
    if (has(own->fields, "grace")) options.grace_ms = time_ms(build, own->fields, "grace");
    return options;
}

void add_stream_join(builder *build, step *own)
{
    leat_join_options options = join_options(build, own);
    options.before_ms = time_ms(build, own->fields, "before");
    options.after_ms = time_ms(build, own->fields, "after");
    leat_stream *from = input(build, own, "from", STREAM)->stream;
    give_stream(own, leat_join_streams(from, input(build, own, "with", STREAM)->stream, own->name,
                                       &options));
}

void add_lookup_join(builder *build, step *own)
{
    leat_join_options options = join_options(build, own);
    leat_stream *from = input(build, own, "from", STREAM)->stream;
    give_stream(
        own, leat_join_table(from, input(build, own, "with", TABLE)->table, own->name, &options));
}

void add_global_join(builder *build, step *own)
{
    leat_join_options options = join_options(build, own);
    options.key = *function(build, own);
    leat_stream *from = input(build, own, "from", STREAM)->stream;
    give_stream(own, leat_join_global(from, input(build, own, "with", GLOBAL)->global, &options));
}

static void join_tables(builder *build, step *own, leat_mapper *key)
{
    leat_join_options options = join_options(build, own);
    options.key = key;
    options.table = EVERY(.window = NULL);
    leat_table *from = input(build, own, "from", TABLE)->table;
    give_table(own,
               leat_join_tables(from, input(build, own, "with", TABLE)->table, own->name, &options),
               true);
}

void add_table_join(builder *build, step *own)
{
    join_tables(build, own, NULL);
}

void add_foreign_key_join(builder *build, step *own)
{
    join_tables(build, own, *function(build, own));
}
