/** What the backends of object storage share. */
#ifndef LEAT_BASE_OBJECTS_H
#define LEAT_BASE_OBJECTS_H

#include <leat/objects.h>

#define LEAT__OBJECT_NAME_BYTES 900
#define LEAT__OBJECT_SEGMENT_BYTES 240

/** What is wrong with `name` as the name of an object, or NULL. */
const char *leat__object_name_fault(leat_bytes name);

/** `folder` is absolute, and has no escapes. */
leat_error *leat__objects_open_folder(const char *url, const char *folder, leat_objects **out);

/** The `user` of its backend, if that has this `close`; otherwise NULL. */
void *leat__objects_backend_user(const leat_objects *objects, void (*close)(void *user));

/** Visits the files, which no listing shows, that uploads have abandoned in a folder. In other
 *  storage it finds none. */
leat_error *leat__objects_sweep(leat_objects *objects, bool removes, leat_object_visitor *visit,
                                void *user);

/** `location` is BUCKET or BUCKET/PREFIX. */
leat_error *leat__objects_open_s3(const char *url, const char *location,
                                  const leat_objects_options *options, leat_objects **out);

/** Visits the first segments of the names that have several, in no set order and without listing
 *  what lies below them. Their size is 0, and one may hold no object. Not for a user's backend. */
leat_error *leat__objects_list_folders(leat_objects *objects, leat_object_visitor *visit,
                                       void *user);

/** How a backend does that. `user` is the backend's. */
typedef leat_error *leat__folder_lister(leat_object_visitor *visit, void *visit_user, void *user);
void leat__objects_set_folder_lister(leat_objects *objects, leat__folder_lister *lister);

static inline leat_error *leat__objects_interrupted(void)
{
    return leat_error_new(LEAT_ERR_UNAVAILABLE, "interrupted");
}

#endif
