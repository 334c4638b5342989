/* Memory that the system maps: anonymous pages, and scratch files for arrays that may not fit. The
 * system writes those out when it needs the room. They have no name, so none outlives the process.
 *
 * The allocators of base stand on this file, so it uses none of them. */
#ifndef SF_PLATFORM_MAPPING_H
#define SF_PLATFORM_MAPPING_H

#include <limits.h>
#include <stdatomic.h>
#include <stddef.h>

#include "steadfit.h"

/* Faulting a large array in by 4 kB pages costs more than a pass over it, so it gets huge ones. */
enum { SF_HUGE_PAGE = 2 << 20 };

static inline size_t sf_round_up(size_t bytes, size_t unit) {
    return (bytes + unit - 1) / unit * unit;
}

/* Zeroed memory that starts on a huge page, and is `bytes` rounded up to those; or NULL. */
void *sf_map_aligned(size_t bytes);

/* Grows a mapping, which may move but is not copied; from NULL, it makes one. NULL on failure. */
void *sf_map_more(void *start, size_t bytes, size_t new_bytes);

bool sf_unmap(void *start, size_t bytes);

typedef enum sf_page_advice {
    SF_PAGES_IN,    /* start reading them from their file */
    SF_PAGES_OUT,   /* end their residence; anonymous pages lose their content */
    SF_PAGES_ERASED /* give back a scratch file's disk too */
} sf_page_advice;

/* On the pages that hold these bytes. */
void sf_advise_pages(void *start, size_t bytes, sf_page_advice advice);

/* ---- Scratch files ---------------------------------------------------------------------- */

typedef struct sf_spill {
    char folder[PATH_MAX];
    atomic_int failure; /* the errno of the last failure, which callers see as lack of memory */
} sf_spill;

/* In the folder of a file, which need not exist yet, or where that cannot be written in TMPDIR or
 * /var/tmp; /tmp is often memory itself. */
void sf_spill_beside(sf_spill *spill, const char *path);

/* The descriptor of a new, empty file, or -1. A mapping outlives it. */
int sf_spill_open(sf_spill *spill);
void sf_spill_close(int descriptor);

/* Grows the file, and maps all of it anew. NULL on failure. */
void *sf_spill_map(sf_spill *spill, int descriptor, size_t bytes, size_t new_bytes);

/* Unlike a write to the mapping, it costs no page faults and leaves nothing resident. */
bool sf_spill_write(int descriptor, size_t position, const void *source, size_t bytes);

/* Passes the status on. If it was a scratch file that failed, the message now says so. */
steadfit_status sf_spill_explain(sf_spill *spill, steadfit_status status, steadfit_error *error);

#endif
