/* --html: the session's report as a web page. */
#ifndef CLI_PAGE_H
#define CLI_PAGE_H

#include "outputs.h"

#define PAGE_OPTION                                                                                \
    { "html", NULL, "FILE", "write a report with charts, as one web page", false }

/* Asks the library for all that a page shows, if that output is wanted. */
steadfit_status prepare_page(cli_session *session, int output);

cli_writer write_page;

#endif
