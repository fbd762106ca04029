/* What a node does before it joins the group. It compares its topology with the plan before it
 * makes any other topic, so a build that does not fit disturbs nothing and can never lead. */
#include "runtime/control.h"

#include "runtime/bounds.h"
#include "runtime/shape.h"
#include "runtime/topics.h"

#define RETRY_MS 200

typedef leat_error *stage(leat__control *control);

static bool stopped(const leat_node *node)
{
    return node->stop_requests > 0;
}

static leat_error *describe_topics(leat__control *control)
{
    leat_error *error = leat__topics_describe_to_run(control->node);
    return error ? error : leat__layout_resolve(control->node->layout);
}

static leat_error *make_shapes(leat_node *node)
{
    node->shapes = leat__shapes_of(node->layout, &node->arena);
    return node->shapes ? NULL : leat_error_no_memory();
}

static leat_error *open_plans(leat__control *control)
{
    leat_node *node = control->node;
    leat_error *error = leat__topics_ensure(node, node->layout->plan);
    if (!error) error = leat__copies_new(node);
    if (error) return error;
    return leat__tail_open(node, node->layout->plan, LEAT__LOG_START, node->control.bell,
                           &control->plans);
}

static leat_error *read_plans(leat__control *control)
{
    leat_error *error = NULL;
    while (!error && !control->plans.reached_end && !stopped(control->node)) {
        error = leat__control_read_plans(control);
        if (!control->plans.reached_end) leat__worker_wait(&control->node->control, RETRY_MS);
    }
    return error;
}

/* Nodes that start together make topics and plans meanwhile, so the topics are looked at again. */
static leat_error *check_plan(leat__control *control)
{
    leat_node *node = control->node;
    if (!control->plan) return NULL;
    leat_error *error = leat__plan_check_open(control->plan->body);
    if (!error) error = describe_topics(control);
    if (!error) error = make_shapes(node);
    if (error) return error;
    const Leat__Plan *plan = control->plan->body;
    size_t count = node->layout->subtopology_count;
    error = leat__shapes_check(plan->shapes, plan->n_shapes, node->shapes, count);
    return error ? error : leat__shapes_check_versions(plan, node->shapes, count);
}

static leat_error *ensure_topics(leat__control *control)
{
    leat_node *node = control->node;
    size_t count = node->layout->topic_count;
    node->batch_bytes = SIZE_MAX;
    for (size_t i = 0; i < count; i++) {
        const leat__topic *topic = &node->layout->topics[i];
        leat_error *error = leat__topics_ensure(node, (int32_t)i);
        if (error) return error;
        bool written = topic->written || !leat__topic_is_input(topic);
        if (written && topic->max_record_bytes < node->batch_bytes)
            node->batch_bytes = topic->max_record_bytes;
    }
    return make_shapes(node);
}

/* After a merge, nothing else would ever look at the copies of tasks that have ceased to be. */
static leat_error *remove_former_copies(leat__control *control)
{
    leat__storage *storage = control->node->storage;
    leat_buf name = {0};
    leat_error *error = NULL;
    for (size_t i = 0; control->plan && i < control->plan->body->n_shapes; i++) {
        const Leat__Shape *shape = control->plan->body->shapes[i];
        for (uint32_t at = shape->partitions; at < shape->former_partitions && !error; at++) {
            leat_buf_clear(&name);
            leat_buf_printf(&name, "%s-%u", shape->name, at);
            if (name.failed)
                error = leat_error_no_memory();
            else if (leat__storage_has(storage, name.data))
                error = leat__storage_remove(storage, name.data);
        }
    }
    leat_buf_free(&name);
    return error;
}

static leat_error *agree_on_bounds(leat__control *control)
{
    return control->node->bounds ? leat__bounds_agree(control->node) : NULL;
}

static leat_error *join_group(leat__control *control)
{
    leat_node *node = control->node;
    return node->platform->member_open(node->platform, node->topic_names[node->layout->plan],
                                       &node->member);
}

/* The platform says when Kafka is out of reach; a missing input is said here, once. */
static leat_error *persist(leat__control *control, stage *run)
{
    leat_node *node = control->node;
    bool told = false;
    while (!stopped(node)) {
        leat_error *error = run(control);
        bool missing = leat_error_get_code(error) == LEAT_ERR_NOT_FOUND;
        if (!missing && !leat_error_retriable(error)) return error;
        leat__log_printf(&node->log, missing && !told ? LEAT_LOG_WARNING : LEAT_LOG_DEBUG,
                         "waiting: %s", leat_error_message(error));
        told |= missing;
        leat_error_free(error);
        leat__worker_wait(&node->control, RETRY_MS);
    }
    return NULL;
}

leat_error *leat__control_prepare(leat__control *control)
{
    static stage *const stages[] = {describe_topics, open_plans,    read_plans,
                                    check_plan,      ensure_topics, remove_former_copies,
                                    agree_on_bounds, join_group};
    leat_error *error = NULL;
    for (size_t i = 0; i < sizeof stages / sizeof *stages && !error; i++)
        error = persist(control, stages[i]);
    return error;
}
