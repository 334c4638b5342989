/* Ctrl-C and its kin: the library is asked to stop, and no file is left half written. */
#ifndef CLI_MONITOR_H
#define CLI_MONITOR_H

#include "steadfit.h"

void watch_for_interrupts(steadfit_options *options);

bool was_interrupted(void);

/* Ends the process by the signal that it was sent, if there was one. */
void die_if_interrupted(void);

/* From here on a signal waits for the next call of die_if_interrupted, which must come after the
 * drafts are discarded. */
void begin_writing_files(void);

/* A line on a terminal's standard error that says what long work is doing. */

void start_progress(void);

/* `stage` must last. `done` is the share of it that is finished, or NaN. */
void show_progress(const char *stage, double done);

/* Call it before printing anything. The line stays away until the next show_progress. */
void erase_progress(void);

/* The same for a signal handler that is about to end the process. */
void abandon_progress(void);

#endif
