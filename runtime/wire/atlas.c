#include "runtime/wire/atlas.h"

#include <stdio.h>
#include <stdlib.h>

static leat__link *add_broker(leat__atlas *atlas, int32_t id, leat__address address)
{
    leat__broker *broker = malloc(sizeof *broker);
    if (!broker) return NULL;
    *broker = (leat__broker){atlas->brokers, id, leat__link_to(atlas->kafka, address, atlas->alarm),
                             false};
    atlas->brokers = broker;
    atlas->broker_count++;
    return &broker->link;
}

bool leat__atlas_init(leat__atlas *atlas, leat__kafka *kafka, int alarm)
{
    *atlas = (leat__atlas){
        .kafka = kafka, .alarm = alarm, .turn = kafka->platform.random(&kafka->platform) >> 32};
    for (size_t i = 0; i < kafka->profile->seed_count; i++)
        if (!add_broker(atlas, LEAT__NO_BROKER, kafka->profile->seeds[i])) return false;
    return atlas->brokers != NULL;
}

void leat__atlas_hang_up(leat__atlas *atlas)
{
    for (leat__broker *broker = atlas->brokers; broker; broker = broker->next)
        leat__link_close(&broker->link);
}

void leat__atlas_release(leat__atlas *atlas)
{
    leat__atlas_hang_up(atlas);
    while (atlas->brokers) {
        leat__broker *broker = atlas->brokers;
        atlas->brokers = broker->next;
        free(broker);
    }
    leat_buf_free(&atlas->request);
}

leat__link *leat__atlas_link(leat__atlas *atlas, int32_t id)
{
    for (leat__broker *broker = atlas->brokers; broker && id >= 0; broker = broker->next)
        if (broker->id == id) return &broker->link;
    return NULL;
}

typedef struct listed {
    int32_t id;
    leat__address address;
} listed;

static listed read_broker(leat__unpacker *in)
{
    listed broker = {.id = leat__frame_i32(in)};
    leat_bytes host = leat__frame_bytes(in);
    (void)snprintf(broker.address.host, sizeof broker.address.host, "%.*s", LEAT_FORMAT(host));
    broker.address.port = leat__frame_i32(in);
    return broker;
}

static void note_broker(leat__atlas *atlas, const listed *broker)
{
    leat__link *link = leat__atlas_link(atlas, broker->id);
    if (link)
        leat__link_move(link, &broker->address);
    else if (broker->id >= 0)
        add_broker(atlas, broker->id, broker->address);
}

static leat__link *any_link(leat__atlas *atlas)
{
    leat__link *chosen = NULL;
    size_t index = 0;
    for (leat__broker *broker = atlas->brokers; broker; broker = broker->next, index++) {
        if (broker->link.easy && atlas->misses < LEAT__TRUSTED_MISSES) return &broker->link;
        if (index == atlas->turn % atlas->broker_count) chosen = &broker->link;
    }
    atlas->turn++;
    return chosen;
}

/* Whether these requests were answered says nothing about a transaction. */
static leat__code ask_any(leat__atlas *atlas, leat__deadline *deadline, leat__link **link,
                          leat__unpacker *answer)
{
    *link = any_link(atlas);
    bool in_doubt = (*link)->in_doubt;
    leat__code code = leat__link_ask(*link, &atlas->request, deadline, answer);
    (*link)->in_doubt = in_doubt;
    atlas->reason = code ? (*link)->reason : NULL;
    return code;
}

static void skip_brokers(leat__unpacker *in)
{
    leat__frame_take(in, 4 * (uint64_t)leat__frame_count(in));
}

static bool read_partitions(leat__unpacker *in, leat__chart *chart)
{
    size_t count = leat__frame_count(in);
    leat_buf_clear(&chart->leads);
    leat__lead *leads = (void *)leat_buf_reserve(&chart->leads, (count + 1) * sizeof *leads);
    if (!leads) return false;
    for (size_t i = 0; i < count; i++)
        leads[i] = (leat__lead){LEAT__NO_BROKER, -1};
    for (size_t i = 0; i < count; i++) {
        leat__frame_i16(in);
        uint32_t partition = (uint32_t)leat__frame_i32(in);
        leat__lead lead = {.broker = leat__frame_i32(in)};
        lead.epoch = leat__frame_i32(in);
        if (partition < count) leads[partition] = lead;
        skip_brokers(in); /* Replicas, those in sync, and those offline. */
        skip_brokers(in);
        skip_brokers(in);
        leat__frame_end(in);
    }
    if (!in->failed && !chart->code) chart->leads.size = count * sizeof *leads;
    return true;
}

leat__code leat__atlas_survey(leat__atlas *atlas, leat__chart *chart, leat__deadline *deadline)
{
    leat_buf *request = &atlas->request;
    leat__wire_request(request, atlas->kafka, LEAT__API_METADATA);
    leat__wire_count(request, 1);
    leat__wire_text(request, chart->name);
    leat__wire_end(request);
    leat__wire_number(request, 0, 3); /* Create no topic, and list no rights of either kind. */
    leat__wire_end(request);
    leat__link *link;
    leat__unpacker in;
    leat__code code = ask_any(atlas, deadline, &link, &in);
    if (code) return code;

    leat__frame_i32(&in);
    for (size_t left = leat__frame_count(&in); left && !in.failed; left--) {
        listed broker = read_broker(&in);
        leat__frame_bytes(&in); /* Its rack. */
        leat__frame_end(&in);
        if (!in.failed) note_broker(atlas, &broker);
    }
    leat__frame_bytes(&in); /* The cluster's id, and its controller. */
    leat__frame_i32(&in);
    if (leat__frame_count(&in) != 1) in.failed = true;
    chart->code = leat__frame_i16(&in);
    leat__frame_bytes(&in); /* The name, and whether it is internal. */
    leat__frame_take(&in, 1);
    if (!read_partitions(&in, chart)) return LEAT__WIRE_NO_MEMORY;
    return leat__link_check(link, &in);
}

leat__code leat__atlas_coordinator(leat__atlas *atlas, bool of_transaction, const char *key,
                                   leat__deadline *deadline, leat__address *out)
{
    leat_buf *request = &atlas->request;
    leat__wire_request(request, atlas->kafka, LEAT__API_FIND_COORDINATOR);
    leat__wire_text(request, key);
    leat__wire_number(request, of_transaction, 1);
    leat__wire_end(request);
    leat__link *link;
    leat__unpacker in;
    leat__code code = ask_any(atlas, deadline, &link, &in);
    if (code) return code;

    leat__frame_i32(&in);
    leat__code verdict = leat__frame_i16(&in);
    leat__frame_bytes(&in);
    listed broker = read_broker(&in);
    if ((code = leat__link_check(link, &in)) || (code = verdict)) return code;
    *out = broker.address;
    return LEAT__WIRE_OK;
}
