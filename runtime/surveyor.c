/* The surveyor asks Kafka the questions that would make the follower wait.
 *
 * A survey tells a granted task where it stands. Its stable read waits for every transaction of an
 * earlier owner that could still commit. A probe, once a second, tells every copy which epoch it
 * must reach to count as current, and how much input there is. A waiting query hurries it. */
#include "base/error.h"
#include "runtime/bounds.h"
#include "runtime/node.h"
#include "runtime/stamp.h"
#include "runtime/topics.h"

#include <stdlib.h>

#define PROBE_INTERVAL_MS 1000
#define HURRIED_PROBE_INTERVAL_MS 20
#define RETRY_MS 20
/* After so many failures tasks are surveyed one at a time, since one partition may be at fault. */
#define FAILURES_TOGETHER 2

typedef struct request {
    leat__copy *copy;
    uint64_t grant;
    size_t first_place;
} request;

typedef struct inquiry {
    request *requests;
    size_t count;
    leat__place *places; /* Each request's inputs, and then each request's changelog. */
    size_t input_places;
} inquiry;

typedef struct rota {
    size_t failures; /* Since no task was last waiting. */
    const leat__copy *last;
} rota;

typedef bool wants_asking(const leat_node *node, const leat__copy *copy);

static bool wants_survey(const leat_node *node, const leat__copy *copy)
{
    return leat__copy_runnable(node, copy) && !copy->lane && !copy->halted && !copy->survey;
}

static bool wants_probe(const leat_node *node, const leat__copy *copy)
{
    (void)node;
    return copy->state || copy->grant;
}

static inquiry gather(leat_node *node, wants_asking *wanted, leat_arena *arena)
{
    inquiry asked = {0};
    asked.requests = leat__arena_array(arena, node->layout->task_count, sizeof *asked.requests);
    leat__lock(node);
    for (size_t i = 0; asked.requests && i < node->layout->task_count; i++)
        if (wanted(node, &node->copies[i]))
            asked.requests[asked.count++] = (request){&node->copies[i], node->copies[i].grant, 0};
    leat__unlock(node);
    return asked;
}

static bool list_places(leat_node *node, inquiry *asked, leat_arena *arena)
{
    size_t room = asked->count;
    for (size_t i = 0; i < asked->count; i++)
        room += asked->requests[i].copy->subtopology->input_count;
    if (!(asked->places = leat__arena_array(arena, room, sizeof *asked->places))) return false;
    for (size_t i = 0; i < asked->count; i++) {
        const leat__copy *copy = asked->requests[i].copy;
        asked->requests[i].first_place = asked->input_places;
        for (size_t input = 0; input < copy->subtopology->input_count; input++)
            if (leat__copy_reads(node, copy, input))
                asked->places[asked->input_places++] = leat__copy_place(node, copy, input);
    }
    for (size_t i = 0; i < asked->count; i++) {
        const leat__copy *copy = asked->requests[i].copy;
        asked->places[asked->input_places + i] = (leat__place){
            .topic = node->topic_names[copy->subtopology->changelog], .partition = copy->partition};
    }
    return true;
}

static leat_error *ask_logs(leat_node *node, const inquiry *asked, int64_t which, size_t count,
                            leat_arena *arena, leat__place **out)
{
    if (!(*out = leat__arena_array(arena, count, sizeof **out))) return leat_error_no_memory();
    memcpy(*out, asked->places, count * sizeof **out);
    return node->platform->list_offsets(node->platform, which, *out, count);
}

static leat_error *deliver(leat_node *node, const inquiry *asked, size_t index,
                           const leat__place *starts, const leat__place *ends)
{
    const request *wanted = &asked->requests[index];
    leat__copy *copy = wanted->copy;
    size_t inputs = copy->subtopology->input_count;
    leat__survey *survey = calloc(1, sizeof *survey + inputs * sizeof *survey->inputs);
    if (!survey) return leat_error_no_memory();
    size_t at = asked->input_places + index;
    survey->grant = wanted->grant;
    survey->changelog = (leat__extent){starts[at].offset, ends[at].offset};
    survey->input_count = inputs;
    at = wanted->first_place;
    for (size_t i = 0; i < inputs; i++) {
        if (!leat__copy_reads(node, copy, i)) continue;
        const leat__topic *topic = &node->layout->topics[copy->subtopology->inputs[i]];
        survey->inputs[i] = (leat__surveyed_input){.read = true,
                                                   .internal = topic->kind != LEAT__TOPIC_SOURCE,
                                                   .id = topic->id,
                                                   .committed = asked->places[at],
                                                   .log = {starts[at].offset, ends[at].offset}};
        leat__bounds_begin(node, copy->subtopology->inputs[i], &survey->inputs[i].committed);
        leat__copy_saw_end(copy, i, ends[at++].offset);
    }
    leat__lock(node);
    if (copy->grant == survey->grant && wants_survey(node, copy)) {
        for (size_t i = 0; i < inputs; i++)
            copy->inputs[i].next =
                (leat__offset){survey->inputs[i].read ? survey->inputs[i].committed.offset : -1, 0};
        copy->survey = survey;
        survey = NULL;
        leat__hindrance_clear(copy);
    }
    leat__unlock(node);
    free(survey);
    return NULL;
}

/* Leaves only the first request after `*last`, going round. */
static void single_out(inquiry *asked, const leat__copy **last)
{
    size_t next = 0;
    while (*last && next < asked->count && asked->requests[next].copy <= *last)
        next++;
    if (next < asked->count) asked->requests += next;
    asked->count = 1;
    *last = asked->requests->copy;
}

static leat_error *survey_tasks(leat_node *node, rota *turns, leat_arena *arena)
{
    inquiry asked = gather(node, wants_survey, arena);
    if (asked.count == 0) {
        *turns = (rota){0};
        return NULL;
    }
    if (turns->failures >= FAILURES_TOGETHER) single_out(&asked, &turns->last);
    if (!list_places(node, &asked, arena)) return leat_error_no_memory();
    size_t count = asked.input_places + asked.count;
    leat__place *starts = NULL, *ends = NULL;
    leat_error *error =
        node->platform->stable_offsets(node->platform, asked.places, asked.input_places);
    if (!error) error = ask_logs(node, &asked, LEAT__LOG_START, count, arena, &starts);
    if (!error) error = ask_logs(node, &asked, LEAT__HIGH_WATERMARK, count, arena, &ends);
    /* Those offsets are of the topics that the layout knows only if none has been made again. */
    if (!error) error = leat__topics_check_sources(node);
    if (leat_error_get_code(error) == LEAT_ERR_TOPOLOGY) {
        leat__node_fail(node, error);
        return NULL;
    }
    for (size_t i = 0; i < asked.count && error; i++)
        leat__hindrance_note(node, asked.requests[i].copy, leat__error_copy(error));
    for (size_t i = 0; i < asked.count && !error; i++)
        error = deliver(node, &asked, i, starts, ends);
    leat__worker_wake(&node->follower);
    if (!error) leat__worker_ring(&node->surveyor); /* Others may have been left out. */
    return error;
}

static void note_probe(leat_node *node, const inquiry *asked, const request *probed,
                       const leat__place *ends, int64_t asked_ms)
{
    leat__copy *copy = probed->copy;
    size_t at = probed->first_place;
    uint64_t sequence = 0;
    for (size_t i = 0; i < copy->subtopology->input_count; i++) {
        leat__stamp stamp;
        if (!leat__copy_reads(node, copy, i)) continue;
        if (leat__stamp_read(&asked->places[at], &stamp) && stamp.sequence > sequence)
            sequence = stamp.sequence;
        leat__copy_saw_end(copy, i, ends[at++].offset);
    }
    if (!copy->state || sequence == 0) return;
    uint64_t held = leat__state_position(copy->state, NULL).sequence;
    leat__copy_reached(copy, held);
    if (copy->probe_ms >= 0) return; /* It has yet to reach an earlier one. */
    copy->probe_ms = asked_ms;
    copy->probe_sequence = sequence;
    leat__copy_reached(copy, held);
}

static leat_error *probe_copies(leat_node *node, int64_t now_ms, leat_arena *arena)
{
    inquiry asked = gather(node, wants_probe, arena);
    if (asked.count == 0) return NULL;
    if (!list_places(node, &asked, arena)) return leat_error_no_memory();
    leat__place *ends = NULL;
    leat_error *error =
        node->platform->committed_offsets(node->platform, asked.places, asked.input_places);
    if (!error)
        error = ask_logs(node, &asked, LEAT__HIGH_WATERMARK, asked.input_places, arena, &ends);
    if (error) return error;
    leat__lock(node);
    for (size_t i = 0; i < asked.count; i++)
        note_probe(node, &asked, &asked.requests[i], ends, now_ms);
    node->probed_ms = now_ms;
    leat__unlock(node);
    leat__news_post(&node->news);
    return NULL;
}

static int64_t probe_due_ms(const leat_node *node, int64_t probed_ms)
{
    return probed_ms + (node->probe_wanted ? HURRIED_PROBE_INTERVAL_MS : PROBE_INTERVAL_MS);
}

void leat__surveyor_run(void *user)
{
    leat_node *node = user;
    leat_arena arena = {0};
    int64_t probed_ms = -PROBE_INTERVAL_MS, logged_ms = 0, wait_ms;
    rota turns = {0};
    do {
        leat_arena_reset(&arena);
        leat_error *error = survey_tasks(node, &turns, &arena);
        bool failed = leat__node_setback(node, error, "starting tasks", &logged_ms);
        turns.failures += failed;
        int64_t now_ms = leat__now_ms(node);
        if (now_ms >= probe_due_ms(node, probed_ms)) {
            node->probe_wanted = false;
            error = probe_copies(node, now_ms, &arena);
            leat__node_setback(node, error, "reading the group's offsets", &logged_ms);
            leat__node_setback(node, leat__levers_report(node), "telling the cluster", &logged_ms);
            probed_ms = leat__now_ms(node);
        }
        wait_ms = failed ? RETRY_MS : probe_due_ms(node, probed_ms) - now_ms;
    } while (leat__worker_wait(&node->surveyor, wait_ms));
    leat__arena_release(&arena);
}
