/* A line on a terminal's standard error that says what long work is doing. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

void start_progress(void);

/* `done` is the share of the stage that is finished, or NaN. */
void show_progress(const char *stage, double done);

/* Call it before printing anything. A signal handler may. */
void erase_progress(void);

#endif
