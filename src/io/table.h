/* Tables with a header. io/csv.c splits the records into cells, io/table_plan.c gives each column
 * a role, and io/table.c turns the cells into rows. */
#ifndef SF_IO_TABLE_H
#define SF_IO_TABLE_H

#include "io/chunks.h"

enum { SF_MAX_TABLE_COLUMNS = 1 << 22 };

typedef enum sf_role {
    SF_ROLE_FEATURE,
    SF_ROLE_IGNORED,
    SF_ROLE_TARGET,
    SF_ROLE_ID,
    SF_ROLE_WEIGHT,
    SF_ROLE_COUNT,
    SF_ROLE_GROUP,
    SF_ROLE_SPARE /* unnamed, at the right edge, as spreadsheets leave them; it must be empty */
} sf_role;

typedef struct sf_planned_column {
    sf_role role;
    int64_t feature; /* its place in a row of the matrix */
} sf_planned_column;

typedef struct sf_table_plan {
    char separator;
    int32_t width;
    int32_t named_width; /* without the spare columns */
    const char **names;
    sf_planned_column *columns;
    int64_t features;
} sf_table_plan;

/* Matches the header against the options and the model, and fills in the data's schema. */
steadfit_status sf_table_plan_make(const sf_reader *reader, const sf_cell *header, int32_t width,
                                   sf_arena *memory, sf_table_plan *plan);

steadfit_status sf_table_read(sf_reader *reader);

#endif
