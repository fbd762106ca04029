/* The generator. Of every 50 events one is a person, three are auctions and the rest are bids.
 * Each draws from a seed made of its number, so any event can be made without those before it. */
#include "nexmark.h"
#include <inttypes.h>

#define ROUND 50
#define AUCTIONS_PER_ROUND 3
#define FIRST_ID 1000
#define HOT_EVERY 100
#define IDS_AHEAD 10
#define ACTIVE_PERSONS 1000
#define ACTIVE_AUCTIONS 100
#define CLOSING_DELAY_MS 60000

#define ONE_OF(seed, list) ((list)[draw(seed, sizeof(list) / sizeof *(list))])

static const char *const names[] = {"Ada Okafor", "Bo Lindqvist", "Chen Wei",  "Dara Byrne",
                                    "Emil Novak", "Farah Aziz",   "Gus Ortiz", "Hana Sato"};
static const char *const cities[] = {"Bend", "Boise", "Cheyenne", "Fresno", "Tacoma", "Tucson"};
static const char *const states[] = {"AZ", "CA", "ID", "OR", "WA", "WY"};

/* SplitMix64. */
static uint64_t next_bits(uint64_t *seed)
{
    uint64_t bits = *seed += 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

static int64_t draw(uint64_t *seed, int64_t limit)
{
    return (int64_t)(next_bits(seed) % (uint64_t)limit);
}

/* The hot id of the moment, or else a recent one, or one of the few that are still to come. */
static int64_t draw_id(uint64_t *seed, int64_t newest, int64_t active, int hot_percent)
{
    if (draw(seed, 100) < hot_percent) return FIRST_ID + newest / HOT_EVERY * HOT_EVERY;
    int64_t oldest = newest < active ? 0 : newest - active + 1;
    return FIRST_ID + oldest + draw(seed, newest - oldest + 1 + IDS_AHEAD);
}

/* From a dollar to a million, as often in each power of ten. */
static int64_t draw_price(uint64_t *seed)
{
    int64_t scale = 100;
    for (int64_t zeros = draw(seed, 6); zeros > 0; zeros--)
        scale *= 10;
    return scale + draw(seed, 9 * scale);
}

static int64_t time_at(const nexmark_plan *plan, int64_t number)
{
    if (number < plan->events) return NEXMARK_START_MS + number * 1000 / plan->per_second;
    return NEXMARK_START_MS + plan->events * 1000 / plan->per_second + CLOSING_DELAY_MS;
}

nexmark_event nexmark_event_at(const nexmark_plan *plan, int64_t number)
{
    int64_t round = number / ROUND, place = number % ROUND;
    nexmark_event event = {.time_ms = time_at(plan, number), .seed = (uint64_t)number};
    uint64_t *seed = &event.seed;
    *seed = next_bits(seed);
    if (place == 0) {
        event.kind = NEXMARK_PERSON;
        event.person = FIRST_ID + round;
        event.name = ONE_OF(seed, names);
        event.city = ONE_OF(seed, cities);
        event.state = ONE_OF(seed, states);
        return event;
    }
    event.person = draw_id(seed, round, ACTIVE_PERSONS, 75);
    event.price = draw_price(seed);
    if (place <= AUCTIONS_PER_ROUND) {
        event.kind = NEXMARK_AUCTION;
        event.auction = FIRST_ID + round * AUCTIONS_PER_ROUND + place - 1;
        event.category = 10 + draw(seed, 5);
    } else {
        event.kind = NEXMARK_BID;
        event.auction = draw_id(seed, (round + 1) * AUCTIONS_PER_ROUND - 1, ACTIVE_AUCTIONS, 50);
    }
    return event;
}

const char *nexmark_topic(nexmark_kind kind)
{
    return kind == NEXMARK_PERSON ? "persons" : kind == NEXMARK_AUCTION ? "auctions" : "bids";
}

/* Random letters, which bring a record to its usual size. */
static void put_extra(leat_buf *json, uint64_t seed, nexmark_kind kind)
{
    char letters[400];
    size_t size = kind == NEXMARK_PERSON ? 100 : kind == NEXMARK_AUCTION ? sizeof letters : 20;
    for (size_t at = 0; at < size; at++)
        letters[at] = (char)('a' + draw(&seed, 26));
    leat_json_put_string(json, "extra", (leat_bytes){letters, size});
}

leat_record nexmark_record(const nexmark_event *event, leat_buf *buf)
{
    leat_buf_clear(buf);
    leat_json_begin_object(buf, NULL);
    if (event->kind == NEXMARK_PERSON) {
        leat_json_put_int64(buf, "id", event->person);
        leat_json_put_string(buf, "name", leat_text(event->name));
        leat_json_put_string(buf, "city", leat_text(event->city));
        leat_json_put_string(buf, "state", leat_text(event->state));
    } else if (event->kind == NEXMARK_AUCTION) {
        leat_json_put_int64(buf, "id", event->auction);
        leat_json_put_int64(buf, "seller", event->person);
        leat_json_put_int64(buf, "category", event->category);
        leat_json_put_int64(buf, "reserve", event->price);
    } else {
        leat_json_put_int64(buf, "auction", event->auction);
        leat_json_put_int64(buf, "bidder", event->person);
        leat_json_put_int64(buf, "price", event->price);
    }
    leat_json_put_int64(buf, "time_ms", event->time_ms);
    put_extra(buf, event->seed, event->kind);
    leat_json_end_object(buf);

    size_t size = buf->size;
    leat_buf_printf(buf, "%" PRId64, event->kind == NEXMARK_BID ? event->auction : event->person);
    if (buf->failed) return (leat_record){0};
    return (leat_record){.key = {buf->data + size, buf->size - size},
                         .value = {buf->data, size},
                         .timestamp_ms = event->time_ms};
}
