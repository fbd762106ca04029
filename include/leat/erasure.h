/** Erasing from inside a topology. docs/erasure.md has what is covered, and what is not. */
#ifndef LEAT_ERASURE_H
#define LEAT_ERASURE_H

#include <leat/processor.h>

LEAT_BEGIN

/** Asks that whatever this task has deleted from its stores or overwritten, up to its next commit,
 *  be gone within `erase.deadline.ms` from its changelog, every copy's folder and the archive. So
 *  leat_store_delete() and this call together erase a key.
 *
 *  The request commits with those writes, and outlasts crashes and moves. Asking often costs no
 *  more than asking once. It stands even if the record is then rejected. The test driver ignores
 * it. Threads: inside any callback that has a context. */
LEAT_API void leat_scrub(leat_context *context);

LEAT_END
#endif
