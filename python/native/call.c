#include "call.h"

#include <time.h>

/* Taking the GIL can mean waiting for another thread's turn to end, so it is done seldom. */
static const double SIGNAL_INTERVAL = 0.1;

static const double SECONDS_BEFORE_PROGRESS = 2;

struct loan {
    struct loan *next;
    Py_buffer view; /* unused for plain memory, which follows */
};

static bool show_progress(call *self, double seconds, const char *stage, double done) {
    if (self->progress == NULL) {
        PyObject *module = PyImport_ImportModule("steadfit._progress");
        self->progress = module != NULL ? PyObject_CallMethod(module, "Line", NULL) : NULL;
        Py_XDECREF(module);
    }
    if (self->progress != NULL) {
        Py_XDECREF(PyObject_CallMethod(self->progress, "show", "dsd", seconds, stage, done));
    }
    return PyErr_Occurred() == NULL;
}

/* The call's own outcome stands. */
static void erase_progress(PyObject *progress) {
    PyObject *type = NULL;
    PyObject *value = NULL;
    PyObject *traceback = NULL;
    PyErr_Fetch(&type, &value, &traceback);
    Py_XDECREF(PyObject_CallMethod(progress, "erase", NULL));
    Py_DECREF(progress);
    PyErr_Restore(type, value, traceback);
}

void call_end(call *self) {
    if (self->progress != NULL) {
        erase_progress(self->progress);
    }
    steadfit_data_free(self->data);
    steadfit_options_free(self->options);
    while (self->loans != NULL) {
        struct loan *next = self->loans->next;
        PyBuffer_Release(&self->loans->view);
        PyMem_Free(self->loans);
        self->loans = next;
    }
}

bool call_succeeded(const call *self) {
    if (self->status == STEADFIT_OK || PyErr_Occurred() != NULL) {
        return PyErr_Occurred() == NULL;
    }
    PyObject *type = PyExc_ValueError;
    if (self->status == STEADFIT_IO_FAILED) {
        type = PyExc_OSError;
    } else if (self->status == STEADFIT_NO_MEMORY) {
        type = PyExc_MemoryError;
    }
    PyErr_Format(type, "%s", self->error.message);
    return false;
}

static bool monitor(void *context, const char *stage, double done) {
    call *self = context;
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    const double now = (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
    if (self->next_signal_check == 0) {
        self->start = now;
        self->next_signal_check = now + SIGNAL_INTERVAL;
    }
    if (now < self->next_signal_check) {
        return true;
    }
    const PyGILState_STATE state = PyGILState_Ensure();
    const bool goes_on = PyErr_Occurred() == NULL && PyErr_CheckSignals() == 0 &&
                         (now - self->start < SECONDS_BEFORE_PROGRESS ||
                          show_progress(self, now - self->start, stage, done));
    PyGILState_Release(state);
    self->next_signal_check = goes_on ? now + SIGNAL_INTERVAL : now;
    return goes_on;
}

bool call_set_options(call *self, PyObject *options) {
    steadfit_options_free(self->options);
    self->options = steadfit_options_create();
    if (self->options == NULL) {
        PyErr_NoMemory();
        return false;
    }
    steadfit_options_set_monitor(self->options, monitor, self);
    PyObject *name = NULL;
    PyObject *value = NULL;
    for (Py_ssize_t position = 0; PyDict_Next(options, &position, &name, &value);) {
        const char *name_text = NULL;
        const char *value_text = NULL;
        if (!PyArg_Parse(name, "s", &name_text) || !PyArg_Parse(value, "s", &value_text)) {
            return false;
        }
        self->status = steadfit_options_set(self->options, name_text, value_text, &self->error);
        if (!call_succeeded(self)) {
            return false;
        }
    }
    return true;
}

void *call_allocate(call *self, Py_ssize_t count, size_t size) {
    struct loan *loan = PyMem_Calloc(1, sizeof *loan + (size_t)count * size);
    if (loan == NULL) {
        return PyErr_NoMemory();
    }
    loan->next = self->loans;
    self->loans = loan;
    return loan + 1;
}

static bool borrow(call *self, PyObject *object, int layout, Py_ssize_t least, array *borrowed) {
    *borrowed = (array){0};
    if (object == Py_None) {
        return true;
    }
    if (call_allocate(self, 0, 0) == NULL ||
        PyObject_GetBuffer(object, &self->loans->view, layout) != 0) {
        return false;
    }
    const Py_buffer *view = &self->loans->view;
    *borrowed = (array){view->buf, view->len / view->itemsize, view->itemsize,
                        view->ndim == 1 ? view->strides[0] : view->itemsize};
    if (borrowed->count < least) {
        PyErr_Format(PyExc_ValueError, "an array has %zd items, but %zd are needed",
                     borrowed->count, least);
        return false;
    }
    return true;
}

bool call_borrow(call *self, PyObject *object, Py_ssize_t least, array *borrowed) {
    return borrow(self, object, PyBUF_C_CONTIGUOUS, least, borrowed);
}

bool call_borrow_strided(call *self, PyObject *object, Py_ssize_t least, array *borrowed) {
    return borrow(self, object, PyBUF_STRIDES, least, borrowed);
}

const char **call_texts(call *self, PyObject *tuple) {
    const Py_ssize_t count = PyTuple_Size(tuple);
    const char **texts = count < 0 ? NULL : call_allocate(self, count, sizeof *texts);
    for (Py_ssize_t k = 0; texts != NULL && k < count; k++) {
        if (!PyArg_Parse(PyTuple_GetItem(tuple, k), "s", &texts[k])) {
            return NULL;
        }
    }
    return texts;
}
