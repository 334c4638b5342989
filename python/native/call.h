/* One call into the library: what it borrows from Python, and how it fails.
 * Functions that return false have set a Python exception. */
#ifndef NATIVE_CALL_H
#define NATIVE_CALL_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "steadfit.h"

typedef struct call {
    steadfit_options *options;
    steadfit_data *data;
    steadfit_status status;
    steadfit_error error;
    struct loan *loans;
    double start, next_signal_check;
    PyObject *progress; /* a _progress.Line, once the call is long */
} call;

void call_end(call *self);

/* A call that ends with its scope. */
#define SCOPED_CALL(name) call name __attribute__((cleanup(call_end))) = {0}

/* Runs a function of the library without the GIL, and yields whether it succeeded. */
#define CALL(self, invocation)                                                                     \
    __extension__({                                                                                \
        PyThreadState *call_thread = PyEval_SaveThread();                                          \
        (self)->status = (invocation);                                                             \
        PyEval_RestoreThread(call_thread);                                                         \
        call_succeeded(self);                                                                      \
    })

/* Turns the status into an exception. */
bool call_succeeded(const call *self);

/* From a dict of text, in the place of any earlier ones. Long work shows its progress and runs
 * signal handlers, and an exception cancels it. */
bool call_set_options(call *self, PyObject *options);

/* Zeroed memory that lasts until the call ends. */
void *call_allocate(call *self, Py_ssize_t count, size_t size);

typedef struct array {
    void *start; /* NULL for None */
    Py_ssize_t count;
    Py_ssize_t item_size;
    Py_ssize_t stride;
} array;

/* Holds a C-contiguous buffer until the call ends. It must have at least `least` items. */
bool call_borrow(call *self, PyObject *object, Py_ssize_t least, array *borrowed);

/* The same for a buffer of one dimension, whose items are `stride` bytes apart. */
bool call_borrow_strided(call *self, PyObject *object, Py_ssize_t least, array *borrowed);

/* The UTF-8 of a tuple's strings, which the tuple keeps alive. */
const char **call_texts(call *self, PyObject *tuple);

/* Sets `data` from one of these tuples; the model may be NULL.
 *   ("dense", rows, columns, values)
 *   ("csr", rows, columns, offsets, indices, values)
 *   ("table", rows, columns, (field, ...))
 * A field is (name, held table, position), or else (name, array, Arrow's format, a bit for each
 * valid cell or None, the levels that the array's codes stand for or None, a steadfit_levels). A
 * table may go on with a "csr" tuple of further columns, their names, and perhaps their int64
 * positions. */
bool call_set_rows(call *self, PyObject *rows, const steadfit_model *model);

/* Accepts None. */
bool call_set_offsets(call *self, PyObject *offsets);

/* Reads the stream in an Arrow capsule. Returns the held table, its rows and its columns' names. */
PyObject *hold_stream(PyObject *module, PyObject *capsule);

#endif
