/* Ctrl-C and its kin: the library is asked to stop, and no file is left half written. */
#ifndef CLI_INTERRUPT_H
#define CLI_INTERRUPT_H

#include "steadfit.h"

void watch_for_interrupts(steadfit_options *options);

bool was_interrupted(void);

/* Ends the process by the signal that it was sent, if there was one. */
void die_if_interrupted(void);

/* From here on a signal waits for the next call of die_if_interrupted, which must come after the
 * drafts are discarded. */
void begin_writing_files(void);

#endif
