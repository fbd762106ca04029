/* Two-phase sinks in the test driver, whose clock stands in for the broker's. */
#include "topology/driver_private.h"

#include "base/error.h"
#include "topology/times.h"
#include "topology/two_phase.h"
#include "topology/two_phase_rules.h"
#include "topology/watermarks.h"

leat_error *leat__driver_turn_sinks(const leat_driver *driver, const leat__driven *driven)
{
    const leat__subtopology *subtopology = &driver->layout->subtopologies[driven->subtopology];
    if (!subtopology->writes && !subtopology->publishes) return NULL;
    leat__sink_turn turn = {.now_ms = subtopology->writes ? driver->round_ms : driver->wall_ms,
                            .wall_ms = driver->wall_ms,
                            .broker_ms = driver->round_ms,
                            .pressed =
                                leat__task_open_bytes(driven->task) >= LEAT__DRIVER_EPOCH_BYTES,
                            .leaving = driver->leaving,
                            .unpaced = true};
    return leat__task_turn_sinks(driven->task, &turn);
}

static void end_rounds(leat_driver *driver, const leat__sink *sink)
{
    const leat__subtopology *writers = &driver->layout->subtopologies[sink->writer->subtopology];
    const leat__driven *first = &driver->tasks[writers->first_task];
    int64_t time_ms = driver->wall_ms - driver->wall_ms % LEAT__SECOND_MS;
    for (const leat__driven *each = first; each < first + writers->partitions; each++)
        time_ms = leat__later(time_ms, leat__task_last_round_ms(each->task) + LEAT__SECOND_MS);
    for (const leat__driven *each = first; each < first + writers->partitions; each++)
        leat__task_end_round_at(each->task, time_ms);
}

static void hurry(leat_driver *driver, bool hurried)
{
    for (size_t i = 0; i < driver->layout->task_count; i++) {
        leat__task_hurry_publishers(driver->tasks[i].task, hurried);
        leat__watermarks_hurry(driver->tasks[i].task, hurried);
    }
}

static leat_error *first_failure(const leat_driver *driver)
{
    for (size_t i = 0; i < driver->layout->task_count; i++)
        for (const leat__publishing *each = leat__task_publishers(driver->tasks[i].task); each;
             each = each->next)
            if (each->failure)
                return leat_error_wrap(leat__error_copy(each->failure), "publishing the sink '%s'",
                                       each->sink->name);
    return NULL;
}

/* One sink at a time, since a later one may be fed by what an earlier one has published. */
leat_error *leat_driver_publish(leat_driver *driver)
{
    leat_error *error = leat__driver_ready(driver);
    if (error) return error;
    hurry(driver, true);
    error = leat_driver_commit(driver);
    for (const leat__sink *sink = driver->layout->topology->sinks; sink && !error;
         sink = sink->next) {
        end_rounds(driver, sink);
        error = leat_driver_commit(driver);
    }
    hurry(driver, false);
    return error ? error : first_failure(driver);
}
