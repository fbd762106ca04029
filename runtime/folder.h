/** A node's state folder, <state.dir>/<application.id>:
 *
 *      node      "leat-node 1\n<name>\n". Locked for as long as the node lives.
 *      tasks/    a folder for each copy */
#ifndef LEAT_RUNTIME_FOLDER_H
#define LEAT_RUNTIME_FOLDER_H

#include <leat/error.h>
#include <stdint.h>

typedef struct leat__folder {
    int lock;
    char name[17]; /**< The node's: 16 hex digits. */
    char *tasks;
} leat__folder;

/** Makes the folder if need be, naming the node after `random`, and locks it. */
leat_error *leat__folder_open(const char *state_dir, const char *application, uint64_t random,
                              leat__folder **out);
void leat__folder_close(leat__folder *folder);

#endif
