/* What happens later: builders that wait for the settings, and jobs. */
#include "support.h"

#include <leat/job.h>

static bench test;

static void end(void)
{
    bench_close(&test);
}

TestSuite(later, .fini = end);

static void add_sink(leat_topology *topology, const leat_settings *settings, void *stream)
{
    const char *topic = leat_arena_printf(leat_topology_arena(topology), "%s-%s",
                                          leat_settings_get(settings, "application.id"),
                                          leat_settings_get(settings, "lake.commit.interval.ms"))
                            .data;
    leat_sink(as_decimal(leat_count(stream, "counts", NULL)), topic, NULL);
}

static void add_builder(leat_topology *topology, const leat_settings *settings, void *stream)
{
    (void)settings;
    leat_build_later(topology, LEAT_LIST("lake.commit.interval.ms", "application.id"), add_sink,
                     stream);
}

static leat_topology *unfinished(void)
{
    leat_topology *topology = leat_topology_new("app");
    leat_build_later(topology, NULL, add_builder, leat_source(topology, "in", NULL));
    return topology;
}

Test(later, a_builder_gets_the_settings_of_whoever_finishes)
{
    leat_settings *settings = settings_of(LEAT_LIST("lake.commit.interval.ms=5"));
    test = bench_open(unfinished(), LEAT_DRIVER(.settings = settings));
    put(&test, "in", "k", "v", 1);
    SAME(outputs(&test, "app-5"), "k=1@1");

    OK(leat_topology_finish(test.topology, NULL));
    OK(leat_settings_set(settings, "application.id", "app"));
    OK(leat_settings_set(settings, "threads", "7"));
    OK(leat_topology_finish(test.topology, settings));
    leat_driver *other = NULL;
    FAILS(leat_driver_open(test.topology, NULL, &other), LEAT_ERR_SETTING,
          "lake.commit.interval.ms");
    leat_settings_free(settings);
}

Test(later, finishing_by_hand_gives_the_defaults)
{
    leat_topology *topology = unfinished();
    OK(leat_topology_finish(topology, NULL));
    test = bench_open(topology, NULL);
    put(&test, "in", "k", "v", 1);
    SAME(outputs(&test, "app-60000"), "k=1@1");
}

Test(later, a_builder_is_required)
{
    test.topology = unfinished();
    leat_build_later(test.topology, NULL, NULL, NULL);
    FAILS(leat_topology_finish(test.topology, NULL), LEAT_ERR_TOPOLOGY, "leat_build_later");
}

static leat_job *job;
static leat__job *queued;
static char calls[16];

static void note(char *text, char call)
{
    text[strlen(text)] = call;
}

static leat_error *run(void *user)
{
    note(user, 'r');
    return leat_error_new(LEAT_ERR_IO, "no luck");
}

static void interrupt(void *user)
{
    note(user, 'i');
}

static void destroy(void *user)
{
    note(user, 'd');
}

static void start(leat_context *context, const leat_record *record, void *user)
{
    if (!record->value.data) leat_reject(context, "no value");
    job = leat_job_start(context, LEAT_WORK(.run = run, .interrupt = interrupt, .destroy = destroy),
                         user);
}

static leat_topology *starter(void)
{
    leat_topology *topology = leat_topology_new("app");
    leat_process(leat_source(topology, "in", NULL), NULL, LEAT_PROCESSOR(.process = start), calls);
    return topology;
}

Test(later, the_driver_runs_a_job_as_it_starts)
{
    test = bench_open(starter(), NULL);
    put(&test, "in", "k", "v", 1);
    leat_error *error = NULL;
    cr_assert(leat_job_finished(job, &error));
    FAILS(error, LEAT_ERR_IO, "no luck");
    cr_assert(leat_job_finished(job, &error) && !error);
    leat_job_free(job);
    SAME(calls, "rd");

    put(&test, "in", "k", NULL, 1);
    cr_assert_null(job);
    SAME(calls, "rdd");
}

static void queue(void *user, leat__job *launched)
{
    (void)user;
    queued = launched;
}

Test(later, a_dropped_job_is_interrupted_and_freed_by_its_thread)
{
    rig task = {0};
    rig_prepare(&task, starter(), 1, NULL);
    task.options.launchers.jobs.launch = queue;
    rig_start(&task);
    OK(rig_put(&task, record_of("k", "v", 1)));
    leat_error *error = NULL;
    cr_assert_not(leat_job_finished(job, &error));
    leat_job_free(job);
    rig_close(&task);
    SAME(calls, "i");
    leat__job_run(queued);
    SAME(calls, "id");
}
