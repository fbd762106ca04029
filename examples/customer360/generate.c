/* `customer360 generate`: invoices of a gift shop over one year, in time order, untidy in the ways
 * that real ones are. The output depends on the count and the seed alone. */
#include "commands.h"
#include "iso_time.h"
#include <inttypes.h>

#define COUNT(array) ((int64_t)(sizeof(array) / sizeof *(array)))
#define START_MS INT64_C(1704099600000) /* 2024-01-01T09:00:00Z */
#define MINUTES_PER_YEAR INT64_C(525600)

static const char *const colours[] = {"RED", "IVORY", "SAGE", "NAVY", "COPPER", "PLUM", "AMBER"};
static const char *const goods[] = {"TEAPOT",      "WOOL THROW", "GARDEN LANTERN", "EGG CUP",
                                    "PAPER CHAIN", "DOORMAT",    "JAM JAR",        "CAFÉ SIGN"};
static const char *const countries[] = {"Germany", "France", "Ireland", "Spain",
                                        "Norway",  "Japan",  "Türkiye", "Netherlands"};

struct invoice {
    int64_t number;
    int64_t customer; /* 0: none. */
    const char *country;
    bool is_return;
    char time[ISO_TIME_SIZE];
};

/* SplitMix64, reduced to 0 .. bound - 1. */
static int64_t draw(uint64_t *state, int64_t bound)
{
    uint64_t bits = *state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return (int64_t)((bits ^ bits >> 31) % (uint64_t)bound);
}

static void next_invoice(struct invoice *invoice, uint64_t *state, int64_t line, int64_t lines)
{
    /* Drawing the bound as well makes a few customers regulars. */
    int64_t customer = draw(state, 1 + draw(state, 20 + lines / 50));
    int64_t home = customer + (draw(state, 50) == 0);
    invoice->number += 1;
    invoice->customer = draw(state, 5) == 0 ? 0 : 12000 + customer;
    invoice->country = home % 5 ? "United Kingdom" : countries[home / 5 % COUNT(countries)];
    invoice->is_return = draw(state, 12) == 0;
    iso_time_format(START_MS + line * MINUTES_PER_YEAR / lines * 60000, invoice->time);
}

static void put_description(leat_buf *line, int64_t product)
{
    const char *colour = colours[product % COUNT(colours)], *good = goods[product % COUNT(goods)];
    switch (product % 23) {
    case 0: break;
    case 1: leat_buf_printf(line, "\"%s, %s\"", good, colour); break;
    case 2: leat_buf_printf(line, "\"%s %s 7\"\" WIDE\"", colour, good); break;
    case 3: leat_buf_printf(line, "%s %s WITH £5 VOUCHER", colour, good); break;
    default: leat_buf_printf(line, "%s %s", colour, good); break;
    }
}

static void put_price(leat_buf *line, uint64_t *state, int64_t product)
{
    int64_t pence = 19 + product * 37 % 1200, oddity = draw(state, 2000);
    if (oddity == 0)
        leat_buf_printf(line, "0.001");
    else
        leat_buf_printf(line, "%s%" PRId64 ".%02" PRId64, oddity == 1 ? "-" : "", pence / 100,
                        pence % 100);
}

static void make_line(leat_buf *line, const struct invoice *invoice, uint64_t *state)
{
    int64_t product = draw(state, 900), quantity = 1 + draw(state, 1 + draw(state, 24));
    leat_buf_clear(line);
    leat_buf_printf(line, "%s%" PRId64 ",%" PRId64 ",", invoice->is_return ? "C" : "",
                    invoice->number, 20000 + product);
    put_description(line, product);
    leat_buf_printf(line, ",%" PRId64 ",%.10s %.8s,", invoice->is_return ? -quantity : quantity,
                    invoice->time, invoice->time + 11);
    put_price(line, state, product);
    leat_buf_printf(line, ",");
    if (invoice->customer) leat_buf_printf(line, "%" PRId64 ".0", invoice->customer);
    leat_buf_printf(line, ",%s\n", invoice->country);
}

static leat_error *print_sales(int64_t lines, uint64_t state)
{
    struct invoice invoice = {.number = 500000};
    leat_buf line = {0};
    printf("InvoiceNo,StockCode,Description,Quantity,InvoiceDate,UnitPrice,CustomerID,Country\n");
    for (int64_t i = 0; i < lines && !line.failed && !ferror(stdout); i++) {
        bool starts_invoice = i == 0 || draw(&state, 8) == 0;
        if (starts_invoice) next_invoice(&invoice, &state, i, lines);
        /* One line in a hundred repeats the one before. */
        if (starts_invoice || draw(&state, 100) != 0) make_line(&line, &invoice, &state);
        printf("%.*s", LEAT_FORMAT(leat_buf_bytes(&line)));
    }
    leat_error *error = line.failed ? leat_error_no_memory() : NULL;
    leat_buf_free(&line);
    return error;
}

leat_error *generate_command(leat_topology *topology, const leat_settings *settings, int argc,
                             char **argv, void *user)
{
    (void)topology;
    (void)settings;
    (void)user;
    const char *lines_text = NULL, *seed_text = "1";
    const struct flag flags[] = {{"--seed", &seed_text}, {NULL, NULL}};
    int64_t lines = 0, seed = 0;
    leat_error *error = arguments_read(argc, argv, flags, "N", &lines_text);
    if (!error) error = arguments_number("N", lines_text, 0, INT64_C(1000000000000), &lines);
    if (!error) error = arguments_number("--seed", seed_text, 0, INT64_MAX, &seed);
    return error ? error : print_sales(lines, (uint64_t)seed);
}
