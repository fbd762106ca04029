#include "lake/sink/events.h"

leat_error *leat__events_gather(leat__events *events, const leat__lake *lake, leat_objects *table,
                                const leat__inventory *inventory,
                                const leat_publication *publication)
{
    (void)events, (void)lake, (void)table, (void)inventory, (void)publication;
    return NULL;
}

leat_bytes leat__events_forward(leat__events *events, leat_context *context,
                                const leat_publication *publication)
{
    (void)events, (void)context;
    return publication->note;
}

void leat__events_release(leat__events *events)
{
    leat_buf_free(&events->records);
}
