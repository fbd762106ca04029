/* How long the planner takes for 1,000 nodes and 10,000 tasks. Each line is the median CPU time of
 * the first call after a change; the nodes then obey at once until the plan is settled. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/arena.h"
#include "runtime/planner.h"

enum {
    NODES = 1000,
    SHAPES = 10,
    PARTITIONS = 1000,
    REPEATS = 5
};

typedef struct node {
    char id[16], rack[16];
    Leat__Member member;
    Leat__Status status;
    bool listed;
} node;

typedef struct cluster {
    node nodes[NODES];
    char shape_names[SHAPES][16];
    Leat__Shape shapes[SHAPES], *shape_list[SHAPES];
    uint32_t standbys;
    leat_arena scratch, copies;
    Leat__Plan *plan;
} cluster;

static void *need(void *pointer)
{
    if (pointer) return pointer;
    fputs("bench-placement: out of memory\n", stderr);
    exit(1);
}

static double cpu_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static Leat__Plan *call_planner(cluster *all, double *spent_ms)
{
    leat__candidate members[NODES];
    leat__planning planning = {.previous = all->plan,
                               .leader = "0",
                               .members = members,
                               .standby_replicas = all->standbys,
                               .wait_over = true};
    for (node *one = all->nodes; one < all->nodes + NODES; one++)
        if (one->listed)
            members[planning.member_count++] = (leat__candidate){one->id, &one->status};

    const char *fenced[NODES];
    planning.fenced = fenced;
    for (size_t i = 0; all->plan && i < all->plan->n_dead; i++)
        fenced[planning.fenced_count++] = all->plan->dead[i]->member_id;

    Leat__Plan *next = NULL;
    leat_arena_reset(&all->scratch);
    double start_ms = cpu_ms();
    leat_error *error = leat__plan_next(&planning, &all->scratch, &next);
    *spent_ms = cpu_ms() - start_ms;
    if (!error) return next;
    fprintf(stderr, "bench-placement: %s\n", leat_error_message(error));
    exit(1);
}

static Leat__CopyStatus *add_copy(cluster *all, size_t index, size_t task)
{
    Leat__Status *status =
        &all->nodes[strtoul(all->plan->nodes[index]->member_id, NULL, 10)].status;
    size_t count = status->n_copies++;
    if (!(count & (count - 1))) {
        Leat__CopyStatus **more =
            need(leat__arena_array(&all->copies, 2 * count + 1, sizeof *more));
        if (count) memcpy(more, status->copies, count * sizeof *more);
        status->copies = more;
    }
    Leat__CopyStatus *copy = need(leat__arena_array(&all->copies, 1, sizeof *copy));
    leat__copy_status__init(copy);
    copy->shape = (uint32_t)(task / PARTITIONS);
    copy->partition = (uint32_t)(task % PARTITIONS);
    copy->sequence = 1;
    copy->warm = true;
    return status->copies[count] = copy;
}

static void obey(cluster *all, const Leat__Plan *next)
{
    uint8_t *bytes = need(leat_arena_alloc(&all->scratch, leat__plan__get_packed_size(next)));
    size_t size = leat__plan__pack(next, bytes);
    if (all->plan) leat__plan__free_unpacked(all->plan, NULL);
    all->plan = need(leat__plan__unpack(NULL, size, bytes));

    leat_arena_reset(&all->copies);
    for (size_t i = 0; i < NODES; i++)
        all->nodes[i].status.n_copies = 0;
    for (size_t i = 0; i < all->plan->n_tasks; i++) {
        const Leat__Assignment *task = all->plan->tasks[i];
        for (size_t j = 0; j < task->n_standbys; j++)
            add_copy(all, task->standbys[j], i);
        if (task->active < 0) continue;
        Leat__CopyStatus *copy = add_copy(all, (size_t)task->active, i);
        *(task->releasing ? &copy->released : &copy->running) = task->grant;
    }
}

static int compare_times(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Lists the nodes from `first` to `end`, and no others. */
static void measure(cluster *all, const char *change, size_t first, size_t end)
{
    for (size_t i = 0; i < NODES; i++)
        all->nodes[i].listed = i >= first && i < end;
    double times_ms[REPEATS], spent_ms;
    for (size_t i = 0; i < REPEATS; i++)
        call_planner(all, &times_ms[i]);
    qsort(times_ms, REPEATS, sizeof *times_ms, compare_times);

    size_t plans = 0;
    for (const Leat__Plan *next; (next = call_planner(all, &spent_ms)); plans++)
        obey(all, next);
    printf("  %-24s %7.1f ms, %s after %zu plans\n", change, times_ms[REPEATS / 2],
           all->plan && all->plan->settled ? "settled" : "NOT SETTLED", plans);
}

static cluster *cluster_new(unsigned rack_size, uint32_t standbys, uint32_t most_capacity)
{
    cluster *all = need(calloc(1, sizeof *all));
    all->standbys = standbys;
    for (unsigned i = 0; i < SHAPES; i++) {
        snprintf(all->shape_names[i], sizeof all->shape_names[i], "shape-%u", i);
        leat__shape__init(all->shape_list[i] = &all->shapes[i]);
        all->shapes[i].name = all->shape_names[i];
        all->shapes[i].partitions = PARTITIONS;
    }
    for (unsigned i = 0; i < NODES; i++) {
        node *one = &all->nodes[i];
        snprintf(one->id, sizeof one->id, "%u", i);
        snprintf(one->rack, sizeof one->rack, "%u", i / rack_size);
        leat__member__init(&one->member);
        one->member.member_id = one->member.name = one->member.address = one->id;
        one->member.rack = one->rack;
        one->member.capacity = 1 + i % most_capacity;
        leat__status__init(&one->status);
        one->status.node = &one->member;
        one->status.shapes = all->shape_list;
        one->status.n_shapes = SHAPES;
    }
    return all;
}

static void run(const char *title, unsigned rack_size, uint32_t standbys, uint32_t most_capacity)
{
    cluster *all = cluster_new(rack_size, standbys, most_capacity);
    printf("%s\n", title);
    measure(all, "the first plan", 0, NODES - 1);
    measure(all, "one node joins", 0, NODES);
    measure(all, "no change", 0, NODES);
    measure(all, "100 nodes die", 100, NODES);
    measure(all, "they return", 0, NODES);
    measure(all, "all but 10 die", 0, 10);
    measure(all, "990 return at once", 0, NODES);
    if (all->plan) leat__plan__free_unpacked(all->plan, NULL);
    leat__arena_release(&all->scratch);
    leat__arena_release(&all->copies);
    free(all);
}

int main(void)
{
    run("10 racks, 1 standby", 100, 1, 1);
    run("4 racks, 2 standbys, capacities 1 to 4", 250, 2, 4);
    run("Racks of 800 and 200 nodes, 2 standbys", 800, 2, 1);
    return 0;
}
