/** The real clock, threads and bells. */
#ifndef LEAT_RUNTIME_SYSTEM_H
#define LEAT_RUNTIME_SYSTEM_H

#include "runtime/platform.h"

/** Fills in the entries of `platform` for time and threads. None of them reads the platform. */
void leat__system_install(leat__platform *platform);

/** Steady, and above 0. */
int64_t leat__system_now_ms(void);
int64_t leat__system_now_us(void);

void leat__system_sleep(int64_t duration_ms);

#endif
