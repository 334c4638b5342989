/* An audit's files: its page, and its tables as CSV, with names in place of positions and nothing
 * for NaN. */
#ifndef CLI_AUDIT_FILES_H
#define CLI_AUDIT_FILES_H

#include "session.h"

steadfit_status write_rows(cli_session *session, FILE *stream);
steadfit_status write_coefficients(cli_session *session, FILE *stream);
steadfit_status write_page(cli_session *session, FILE *stream);

#endif
