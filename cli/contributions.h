/* The columns that --contributions adds to predictions. They are found a block of rows at a time,
 * since all of a sparse file's would not fit in memory. */
#ifndef CLI_CONTRIBUTIONS_H
#define CLI_CONTRIBUTIONS_H

#include "csv.h"
#include "session.h"

typedef struct contributions {
    cli_session *session;
    json_t *names; /* of the inputs; NULL if none are wanted, and then nothing is written */
    int32_t outputs;
    int64_t per_row;
    int64_t first, count; /* the rows in `block` */
    double *block;
    steadfit_status status; /* of the first block that failed */
} contributions;

steadfit_status contributions_start(cli_session *session, contributions *self);
void contributions_end(contributions *self);

void contributions_header(const contributions *self, csv_writer *csv);
void contributions_line(contributions *self, csv_writer *csv, int64_t row);

/* Goes on with an open object. */
void contributions_json(contributions *self);

#endif
