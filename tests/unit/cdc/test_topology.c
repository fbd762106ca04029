/* The job, through the test driver and the lake's reader. */
#include "cdc.h"
#include "tests/support/example_lake.h"

/* A decimal comes in base64, and "BNI=" is 1234. */
#define ORDER(id, status, more)                                                                    \
    "{'id':" #id ",'customer':'ada','status':'" status "','total':'BNI=',"                         \
    "'placed_at':'2024-05-17T09:30:00.000000Z'" more "}"
#define PUT(op, lsn, order)                                                                        \
    "{'before':null,'after':" order ",'source':{'lsn':" #lsn "},'op':'" op "'}"
#define DELETE(lsn, id) "{'before':{'id':" #id "},'after':null,'source':{'lsn':" #lsn "},'op':'d'}"
#define ROW(id, status, lsn, more)                                                                 \
    "{'id':" #id ",'customer':'ada','status':'" status "','total':12.34,"                          \
    "'placed_at':'2024-05-17T09:30:00Z','_source_lsn':" #lsn ",'_hoodie_is_deleted':null" more "}"

static void change(int id, const char *event)
{
    char key[32];
    (void)snprintf(key, sizeof key, "{\"id\":%d}", id);
    leat_record record = {.key = leat_text(key), .value = json(event), .timestamp_ms = WALL_MS};
    succeed(leat_driver_send(driver, "shop.public.orders", &record));
}

Test(job, the_table_follows_the_database)
{
    open_example_with_lake(cdc_topology(), 3);
    change(1, PUT("r", 10, ORDER(1, "new", "")));
    change(2, PUT("c", 11, ORDER(2, "new", "")));
    expect_rows("orders", LEAT_LIST(ROW(1, "new", 10, ""), ROW(2, "new", 11, "")));
    expect_property("orders", "hoodie.table.type", "MERGE_ON_READ");
    expect_property("orders", "hoodie.table.partition.fields", NULL);

    succeed(leat_driver_restart(driver, NULL));
    change(1, PUT("u", 12, ORDER(1, "paid", "")));
    change(2, DELETE(13, 2));
    change(2, NULL);
    change(3, PUT("c", 14, ORDER(3, "new", "")));
    expect_rows("orders", LEAT_LIST(ROW(1, "paid", 12, ""), ROW(3, "new", 14, "")));
    close_example_with_lake();
}

Test(job, events_that_come_again_undo_nothing)
{
    open_example_with_lake(cdc_topology(), 3);
    change(1, PUT("u", 12, ORDER(1, "paid", "")));
    change(2, PUT("c", 11, ORDER(2, "new", "")));
    change(2, DELETE(13, 2));
    for (int repeat = 0; repeat < 30; repeat++) { /* Enough commits for a compaction. */
        expect_rows("orders", LEAT_LIST(ROW(1, "paid", 12, "")));
        change(1, PUT("c", 10, ORDER(1, "new", "")));
        change(2, PUT("c", 11, ORDER(2, "new", "")));
    }
    close_example_with_lake();
}

Test(job, a_column_that_the_database_gains_is_adopted)
{
    open_example_with_lake(cdc_topology(), 1);
    change(1, PUT("c", 10, ORDER(1, "new", "")));
    expect_rows("orders", LEAT_LIST(ROW(1, "new", 10, "")));
    change(2, PUT("c", 11, ORDER(2, "new", ",'gift':true")));
    expect_rows("orders",
                LEAT_LIST(ROW(1, "new", 10, ",'gift':null"), ROW(2, "new", 11, ",'gift':true")));
    close_example_with_lake();
}

Test(job, a_bad_event_is_a_dead_letter_that_names_the_field)
{
    open_example_with_lake(cdc_topology(), 1);
    change(1, PUT("c", 10, ORDER(1, "new", "")));
    change(1, PUT("u", 11, "{'id':1,'customer':'ada','status':7}"));
    expect_dead_letter("status");
    expect_rows("orders", LEAT_LIST(ROW(1, "new", 10, "")));
    close_example_with_lake();
}

Test(job, it_does_not_start_with_no_lake)
{
    topology = cdc_topology();
    leat_error *error = leat_driver_open(topology, NULL, &driver);
    cr_expect_eq(leat_error_get_code(error), LEAT_ERR_SETTING);
    cr_expect(strstr(leat_error_message(error), "lake.url"), "%s", leat_error_message(error));
    leat_error_free(error);
    leat_topology_free(topology);
}
