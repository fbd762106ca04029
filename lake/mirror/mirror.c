#include "lake/mirror/mirror.h"

leat_error *leat__mirrors_find(leat_objects *table, unsigned *formats)
{
    (void)table;
    *formats = 0;
    return NULL;
}

leat_error *leat__mirrors_update(leat__mirrors *mirrors, leat_objects *table,
                                 const leat__inventory *inventory)
{
    (void)mirrors, (void)table, (void)inventory;
    return NULL;
}

void leat__mirrors_release(leat__mirrors *mirrors)
{
    (void)mirrors;
}

leat_error *leat__mirrors_garbage(leat_objects *table, leat_object_visitor *visit, void *user)
{
    (void)table, (void)visit, (void)user;
    return NULL;
}

leat_error *leat__mirrors_check(leat_objects *table, const leat__inventory *inventory)
{
    (void)table, (void)inventory;
    return NULL;
}
