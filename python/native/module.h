/* What the module's files share: handles as capsules, and each file's functions. */
#ifndef NATIVE_MODULE_H
#define NATIVE_MODULE_H

#include "call.h"

extern const char MODEL[]; /* a capsule's name */

/* They take the handle over. */
PyObject *wrap_model(steadfit_model *model);
PyObject *wrap_report(steadfit_report *report);

/* Converters for "O&". */
int to_model(PyObject *capsule, void *model);
int to_model_or_none(PyObject *capsule, void *model);
int to_report(PyObject *capsule, void *report);

PyObject *doubles(const double *values, int64_t count);

/* Takes the item over. On failure the list is dropped. */
void append(PyObject **list, PyObject *item);

#define FUNCTION(name, flags)                                                                      \
    { #name, name, flags, NULL }

extern PyMethodDef training_functions[], predicting_functions[], model_functions[],
    report_functions[];

#endif
