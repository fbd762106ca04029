/** Storage in memory that strikes its user at one request: it loses that, or its reply, or holds
 *  it while others work on. */
#ifndef LEAT_TESTS_FAULTS_SUPPORT_H
#define LEAT_TESTS_FAULTS_SUPPORT_H

#include "tests/sim/memory_objects.h"

#define BACKEND memory_objects_backend
#define SPARED (-2)

typedef enum fault {
    LOSE_REQUEST,
    LOSE_REPLY,
    SLEEP
} fault;

typedef struct faulty_storage {
    memory_objects objects;
    fault fault;
    void (*meanwhile)(void); /**< What happens while a request sleeps. */
    void (*watch)(void);     /**< A reader, which looks after every change while `watching`. */
    bool watching;
} faulty_storage;

/** One process's way to the storage. */
typedef struct victim {
    faulty_storage *storage;
    int64_t countdown; /**< Requests until the fault; negative once it has struck, or SPARED. */
    size_t requests;
} victim;

/** Its calls take a victim. */
extern const leat_objects_backend faulty_backend;

/** How many have `part` in their names. */
size_t count_objects(const faulty_storage *storage, const char *part);

#endif
