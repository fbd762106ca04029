/** The state folder, which holds a folder for each copy. */
#ifndef LEAT_STATE_FOLDER_H
#define LEAT_STATE_FOLDER_H

#include <leat/error.h>

/** "folder/name", which the caller frees. NULL if memory ran out. */
char *leat__folder_join(const char *folder, const char *name);

/** Makes the folder and its parents, and finishes any removal that a crash cut short. */
leat_error *leat__folder_prepare(const char *folder);

/** Whether it holds a file whose name ends in `suffix`. */
bool leat__folder_holds(const char *folder, const char *suffix);

/** Removes `name` from `folder` in one atomic step, and then deletes its files. */
leat_error *leat__folder_remove(const char *folder, const char *name);

#endif
