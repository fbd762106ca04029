/* `customer360 load`. Opening the file checks all of it, so a bad line leaves Kafka untouched. */
#include "commands.h"
#include <inttypes.h>
#include <leat/producer.h>

enum {
    DEFAULT_PARTITIONS = 8
};

struct load {
    leat_producer *producer;
    leat_buf json;
    int64_t sales;
    int64_t anonymous;
};

static leat_error *send_sale(const struct sale *sale, void *user)
{
    struct load *load = user;
    leat_record record;
    leat_error *error = sale_to_record(sale, &load->json, &record);
    if (error) return error;
    load->sales += 1;
    load->anonymous += !sale->customer.data;
    return leat_producer_send(load->producer, &record);
}

/* Retention goes by the records' own timestamps, so Kafka would delete old sales at once. */
static leat_error *open_topic(const leat_settings *settings, int64_t partitions, struct load *load)
{
    leat_error *error = leat_producer_open(
        settings, "sales",
        LEAT_PRODUCER(.partitions = partitions ? partitions : DEFAULT_PARTITIONS,
                      .topic_config = LEAT_LIST("retention.ms=-1"), .log = leat_log_to_stderr),
        &load->producer);
    if (!error && partitions && partitions != leat_producer_partitions(load->producer))
        (void)fprintf(stderr,
                      "warning: 'sales' already has %" PRId32
                      " partitions, so --partitions %" PRId64 " has no effect\n",
                      leat_producer_partitions(load->producer), partitions);
    return error;
}

leat_error *load_command(leat_topology *topology, const leat_settings *settings, int argc,
                         char **argv, void *user)
{
    (void)topology;
    (void)user;
    const char *path = NULL;
    int64_t partitions = 0;
    struct csv_options options;
    struct csv_sales *file = NULL;
    struct load load = {0};
    leat_error *error = NULL;

    if ((error = arguments_read_csv(argc, argv, &path, &options, &partitions))) goto done;
    if ((error = csv_sales_open(path, &options, &file))) goto done;
    if ((error = open_topic(settings, partitions, &load))) goto done;
    if ((error = csv_sales_read(file, send_sale, &load)) ||
        (error = leat_producer_flush(load.producer))) {
        error =
            leat_error_wrap(error, "stopped with up to %" PRId64 " sales in the topic", load.sales);
        goto done;
    }
    printf("Loaded %" PRId64 " sales (%" PRId64 " with no customer) into 'sales' (%" PRId32
           " partitions).\n",
           load.sales, load.anonymous, leat_producer_partitions(load.producer));
done:
    leat_producer_close(load.producer);
    leat_buf_free(&load.json);
    csv_sales_close(file);
    return error;
}
