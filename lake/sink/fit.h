/** Whether a build's lake sink could carry on where another left off. */
#ifndef LEAT_LAKE_SINK_FIT_H
#define LEAT_LAKE_SINK_FIT_H

#include "lake/sink/sink.h"

/** If so, the sink's `user` is a leat__lake. */
bool leat__is_lake_sink(const leat_two_phase *sink);

/** LEAT_ERR_TOPOLOGY, unless `layout` is the sink's or empty. */
leat_error *leat__lake_check_layout(const leat__lake *lake, leat_bytes layout);

/** LEAT_ERR_TOPOLOGY if its tasks would refuse a table of this layout and schema. Either may be
 *  empty. */
leat_error *leat__lake_fits(const leat__lake *lake, leat_bytes layout, leat_bytes schema);

/** The same for the table in its folder, if there is one; LEAT_ERR_DATA_LOSS if that is another's.
 */
leat_error *leat__lake_fits_table(const leat__lake *lake);

#endif
