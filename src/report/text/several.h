/* The summary of a fit or an evaluation of several targets. */
#ifndef SF_REPORT_TEXT_SEVERAL_H
#define SF_REPORT_TEXT_SEVERAL_H

#include "report/text/sections.h"

sf_section sf_say_several;

#endif
