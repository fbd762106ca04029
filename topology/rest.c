#include "topology/rest.h"

#include "topology/two_phase.h"
#include "topology/watermarks.h"

bool leat__task_come_to_rest(leat__task *task, int64_t round_ms)
{
    leat__watermarks_hurry(task, true);
    leat__watermarks_look(task);
    bool rests = !task->failure && !task->overdue && !task->stalled && !leat__task_holds(task);
    for (const leat__step *step = task->steps; step < task->steps + task->step_count; step++)
        rests &= !step->busy;
    return leat__publishers_flush(task, round_ms) && rests;
}
