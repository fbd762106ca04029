#include "lake/sink/fit.h"

#include "base/error.h"
#include "lake/sink/owner.h"
#include "lake/upkeep/inventory.h"

bool leat__is_lake_sink(const leat_two_phase *sink)
{
    leat_two_phase ours = {0};
    leat__describe_publisher(&ours);
    return sink->publish == ours.publish;
}

leat_error *leat__lake_check_layout(const leat__lake *lake, leat_bytes layout)
{
    if (!layout.size || leat_bytes_equal(layout, leat_text(lake->layout))) return NULL;
    return leat_error_fix(leat_error_new(LEAT_ERR_TOPOLOGY, "it is %.*s, and cannot become %s",
                                         LEAT_FORMAT(layout), lake->layout),
                          "undo the change, or write to a table of another name");
}

leat_error *leat__lake_fits(const leat__lake *lake, leat_bytes layout, leat_bytes schema)
{
    leat__intake *intake = NULL;
    leat_error *error = leat__lake_check_layout(lake, layout);
    if (!error) error = leat__intake_new(&lake->spec, NULL, NULL, &intake);
    if (!error && schema.size)
        error = leat__error_recode(leat__intake_resume(intake, schema), LEAT_ERR_TOPOLOGY);
    leat__intake_free(intake);
    return leat__lake_error(lake, error);
}

leat_error *leat__lake_fits_table(const leat__lake *lake)
{
    leat_objects *table = NULL;
    leat__inventory inventory = {0};
    leat_error *error = leat__lake_open_storage(lake, 0, &table);
    if (!error) error = leat__owner_check_writer(lake, table, true);
    if (!error) error = leat__inventory_update(&inventory, table);
    if (table && leat_error_get_code(error) == LEAT_ERR_SETTING) {
        leat_error_free(error); /* Its first write makes the folder. */
        error = NULL;
    }
    error = leat__lake_error(lake, error);
    const leat__kept_commit *latest = leat__inventory_latest(&inventory);
    if (!error && latest) error = leat__lake_fits(lake, LEAT_NULL, leat_text(latest->notes.schema));
    leat__inventory_release(&inventory);
    leat_objects_close(table);
    return error;
}
