/* A line on a terminal's standard error that says what long work is doing. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

void start_progress(void);

/* `stage` must last. `done` is the share of it that is finished, or NaN. */
void show_progress(const char *stage, double done);

/* Call it before printing anything. The line stays away until the next show_progress. */
void erase_progress(void);

/* The same for a signal handler that is about to end the process. */
void abandon_progress(void);

#endif
