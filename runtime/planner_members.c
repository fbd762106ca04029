/* Who is a node. Members are judged in an order that does not depend on the listing's: the previous
 * plan's nodes, then the leader, then the others by id. Where two clash, the earlier one stays.
 *
 * A refusal stands for as long as its member is listed. A node that is refused while it owns tasks
 * may still be committing them, so it stays, as a draining node, until it has let go of them.
 *
 * A node that restarts quickly is listed twice for a while, with one name and address, and nothing
 * says which member is alive. The later one waits, neither node nor refused, and lays claim to
 * nothing, so it gets in as soon as the other is gone, and never sooner. */
#include <stdlib.h>

#include "base/arena.h"
#include "runtime/planner_draft.h"
#include "runtime/shape.h"

typedef struct member {
    const char *id;
    const Leat__Status *status;
    const Leat__Member *before; /* Its entry in the previous plan's nodes. */
    const char *address;        /* The one that it has a right to, or NULL. */
    const char *refusal;
    bool owner;
    bool unfenced; /* The plan has it as dead. */
} member;

typedef struct roster {
    leat__draft *draft;
    member *members; /* By id. */
    size_t count;
} roster;

static int compare_ids(const void *a, const void *b)
{
    return strcmp(((const member *)a)->id, ((const member *)b)->id);
}

static member *find(const roster *listed, const char *id)
{
    return bsearch(&(member){.id = id}, listed->members, listed->count, sizeof(member),
                   compare_ids);
}

static bool read_listing(roster *listed)
{
    const leat__planning *planning = listed->draft->planning;
    member *members =
        leat__arena_array(listed->draft->arena, planning->member_count, sizeof *members);
    if (!members) return false;
    for (size_t i = 0; i < planning->member_count; i++) {
        const Leat__Status *status = planning->members[i].status;
        members[i].id = planning->members[i].member_id;
        members[i].status = status && status->node ? status : NULL;
    }
    qsort(members, planning->member_count, sizeof *members, compare_ids);
    listed->members = members;
    listed->count = planning->member_count;
    return true;
}

static bool is_fenced(const leat__planning *planning, const char *id)
{
    for (size_t i = 0; i < planning->fenced_count; i++)
        if (!strcmp(planning->fenced[i], id)) return true;
    return false;
}

/* Carries over the dead and the refusals, and finds the previous nodes in the listing. */
static void recall(roster *listed, member **survivors)
{
    const Leat__Plan *previous = listed->draft->previous;
    Leat__Plan *plan = listed->draft->plan;
    member *found;
    for (size_t i = 0; i < previous->n_dead; i++) {
        if (is_fenced(listed->draft->planning, previous->dead[i]->member_id)) continue;
        plan->dead[plan->n_dead++] = previous->dead[i];
        if ((found = find(listed, previous->dead[i]->member_id))) found->unfenced = true;
    }
    for (size_t i = 0; i < previous->n_refused; i++)
        if ((found = find(listed, previous->refused[i]->member_id)))
            found->refusal = previous->refused[i]->reason;
    for (size_t i = 0; i < previous->n_nodes; i++) {
        Leat__Member *node = previous->nodes[i];
        if (!(found = find(listed, node->member_id)) || found->before) {
            plan->dead[plan->n_dead++] = node;
            continue;
        }
        survivors[i] = found;
        found->before = node;
        found->address = node->address;
    }
    for (size_t i = 0; i < previous->n_tasks; i++) {
        int32_t active = previous->tasks[i]->active;
        if (active >= 0 && survivors[active]) survivors[active]->owner = true;
    }
}

/* The other member that has a right to the applicant's address, or NULL. */
static const member *find_rival(const roster *listed, const member *applicant)
{
    const char *address = applicant->status->node->address;
    if (!*address || (applicant->address && !strcmp(applicant->address, address))) return NULL;
    for (size_t i = 0; i < listed->count; i++) {
        const member *other = &listed->members[i];
        if (other->address && !strcmp(other->address, address)) return other;
    }
    return NULL;
}

static bool waits_for_twin(const roster *listed, const member *applicant)
{
    const member *rival = applicant->refusal ? NULL : find_rival(listed, applicant);
    if (!rival) return false;
    const char *name = applicant->status->node->name;
    return *name && !strcmp(name, rival->before ? rival->before->name : rival->status->node->name);
}

static leat_error *check_address(const roster *listed, const member *applicant)
{
    const member *rival = find_rival(listed, applicant);
    if (!rival) return NULL;
    return leat_error_fix(leat_error_new(LEAT_ERR_SETTING,
                                         "the address %s belongs to member %s already",
                                         rival->address, rival->id),
                          "give each node its own http.listen, or its own http.advertise");
}

static leat_error *check_size(const Leat__Plan *plan, const Leat__Status *status)
{
    uint64_t tasks = 0;
    for (size_t i = 0; i < plan->n_shapes; i++)
        tasks += plan->shapes[i]->partitions;
    for (size_t i = 0; i < status->n_shapes; i++) {
        const Leat__Shape *shape = status->shapes[i];
        if (leat__shape_index(plan->shapes, plan->n_shapes, shape->name, i) == plan->n_shapes)
            tasks += shape->partitions;
    }
    if (tasks <= LEAT__MOST_TASKS) return NULL;
    return leat_error_fix(leat_error_new(LEAT_ERR_TOO_LARGE,
                                         "the cluster would have %llu tasks, and the limit is %d",
                                         (unsigned long long)tasks, LEAT__MOST_TASKS),
                          "use fewer partitions, or split the application");
}

/* Refuses a member, or else takes in its address and its shapes. */
static bool judge(const roster *listed, member *applicant)
{
    leat__draft *draft = listed->draft;
    const Leat__Status *status = applicant->status;
    if (!status || applicant->refusal) return true;

    leat_error *error = leat__shapes_check(draft->plan->shapes, draft->plan->n_shapes,
                                           status->shapes, status->n_shapes);
    if (!error) error = check_size(draft->plan, status);
    if (!error) error = check_address(listed, applicant);
    if (!error) {
        applicant->address = status->node->address;
        return leat__draft_shapes(draft, status, !strcmp(applicant->id, draft->planning->leader));
    }
    if (leat_error_get_code(error) != LEAT_ERR_NO_MEMORY)
        applicant->refusal = leat__arena_string(draft->arena, leat_error_message(error));
    leat_error_free(error);
    return applicant->refusal != NULL;
}

/* Sets `*index` to the member's place among the nodes, or to LEAT__NOWHERE. */
static bool admit(const roster *listed, member *applicant, int32_t *index)
{
    leat__draft *draft = listed->draft;
    *index = LEAT__NOWHERE;
    if (!applicant->before && (!applicant->status || applicant->unfenced)) return true;
    if (!applicant->before && waits_for_twin(listed, applicant)) {
        draft->twin = applicant->status->node;
        return true;
    }
    if (!judge(listed, applicant)) return false;
    if (applicant->refusal && !applicant->owner) return true;

    Leat__Member *node = leat__arena_array(draft->arena, 1, sizeof *node);
    if (!node) return false;
    *node = applicant->status ? *applicant->status->node : *applicant->before;
    node->member_id = (char *)applicant->id;
    if (applicant->refusal) {
        node->draining = true;
        node->address = (char *)applicant->address;
    }
    *index = (int32_t)draft->plan->n_nodes++;
    draft->plan->nodes[*index] = node;
    draft->statuses[*index] = applicant->status;
    return true;
}

static bool admit_all(const roster *listed, member **survivors)
{
    leat__draft *draft = listed->draft;
    for (size_t i = 0; i < draft->previous->n_nodes; i++) {
        draft->renumbered[i] = LEAT__NOWHERE;
        if (survivors[i] && !admit(listed, survivors[i], &draft->renumbered[i])) return false;
    }
    int32_t index;
    member *leader = find(listed, draft->planning->leader);
    if (leader && !leader->before && !admit(listed, leader, &index)) return false;
    for (size_t i = 0; i < listed->count; i++) {
        member *applicant = &listed->members[i];
        if (applicant == leader || applicant->before) continue;
        if (!admit(listed, applicant, &index)) return false;
    }
    return true;
}

static bool list_refusals(const roster *listed)
{
    Leat__Plan *plan = listed->draft->plan;
    for (size_t i = 0; i < listed->count; i++) {
        if (!listed->members[i].refusal) continue;
        Leat__Refusal *refusal = leat__arena_array(listed->draft->arena, 1, sizeof *refusal);
        if (!refusal) return false;
        leat__refusal__init(refusal);
        refusal->member_id = (char *)listed->members[i].id;
        refusal->reason = (char *)listed->members[i].refusal;
        plan->refused[plan->n_refused++] = refusal;
    }
    return true;
}

bool leat__draft_members(leat__draft *draft)
{
    const Leat__Plan *previous = draft->previous;
    Leat__Plan *plan = draft->plan;
    leat_arena *arena = draft->arena;
    roster listed = {.draft = draft};
    if (!read_listing(&listed)) return false;

    member **survivors = leat__arena_array(arena, previous->n_nodes, sizeof *survivors);
    draft->renumbered = leat__arena_array(arena, previous->n_nodes, sizeof *draft->renumbered);
    draft->statuses = leat__arena_array(arena, listed.count, sizeof *draft->statuses);
    plan->nodes = leat__arena_array(arena, listed.count, sizeof *plan->nodes);
    plan->refused = leat__arena_array(arena, listed.count, sizeof *plan->refused);
    plan->dead = leat__arena_array(arena, previous->n_dead + previous->n_nodes, sizeof *plan->dead);
    if (!survivors || !draft->renumbered || !draft->statuses || !plan->nodes || !plan->refused ||
        !plan->dead)
        return false;
    plan->shapes = previous->shapes;
    plan->n_shapes = previous->n_shapes;

    recall(&listed, survivors);
    return admit_all(&listed, survivors) && list_refusals(&listed);
}
