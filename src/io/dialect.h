/* How a table was saved: its separator, its decimal mark, and where it starts. */
#ifndef SF_IO_DIALECT_H
#define SF_IO_DIALECT_H

#include "io/chunks.h"

typedef struct sf_dialect {
    char separator;
    char mark;      /* 0 if the start of the file does not show it */
    size_t start;   /* in `ahead`: of the header or, without one, of the first row */
    size_t end;     /* of the whole records in `ahead` */
    int64_t line;   /* the lines before `start` */
    int64_t titles; /* those of them that hold anything */
} sf_dialect;

/* Looks at the start of the file, and leaves it as it is. */
steadfit_status sf_dialect_find(sf_reader *reader, bool has_header, sf_dialect *dialect);

#endif
