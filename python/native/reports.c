/* A report's entries, and the files made of it. */
#include "module.h"

#include <stdlib.h>

static PyObject *report_json(PyObject *module, PyObject *capsule) {
    (void)module;
    steadfit_report *report = NULL;
    if (!to_report(capsule, &report)) {
        return NULL;
    }
    const char *text = steadfit_report_json(report);
    return text != NULL ? PyUnicode_FromString(text) : PyErr_NoMemory();
}

static PyObject *report_summary(PyObject *module, PyObject *capsule) {
    (void)module;
    SCOPED_CALL(self);
    steadfit_report *report = NULL;
    steadfit_report *summary = NULL;
    return to_report(capsule, &report) &&
                   CALL(&self, steadfit_summarise(report, NULL, NULL, NULL, &summary, &self.error))
               ? wrap_report(summary)
               : NULL;
}

static PyObject *report_html(PyObject *module, PyObject *arguments) {
    (void)module;
    SCOPED_CALL(self);
    steadfit_report *report = NULL;
    const char *command = NULL;
    char *text = NULL;
    PyObject *result =
        PyArg_ParseTuple(arguments, "O&y", to_report, &report, &command) &&
                CALL(&self, steadfit_report_html(report, command, &text, &self.error))
            ? PyUnicode_FromString(text)
            : NULL;
    free(text);
    return result;
}

static bool write_bytes(FILE *stream, const void *context) {
    const array *bytes = context;
    (void)fwrite(bytes->start, 1, (size_t)bytes->count, stream);
    return true;
}

static PyObject *check_output(PyObject *module, PyObject *arguments) {
    (void)module;
    SCOPED_CALL(self);
    const char *path = NULL;
    return PyArg_ParseTuple(arguments, "y", &path) &&
                   CALL(&self, steadfit_check_output(path, &self.error))
               ? Py_NewRef(Py_None)
               : NULL;
}

static PyObject *replace_file(PyObject *module, PyObject *arguments) {
    (void)module;
    SCOPED_CALL(self);
    const char *path = NULL;
    array bytes = {0};
    return PyArg_ParseTuple(arguments, "ys#", &path, &bytes.start, &bytes.count) &&
                   CALL(&self, steadfit_replace_file(path, write_bytes, &bytes, &self.error))
               ? Py_NewRef(Py_None)
               : NULL;
}

static PyObject *report_number(PyObject *module, PyObject *arguments) {
    (void)module;
    steadfit_report *report = NULL;
    const char *path = NULL;
    return PyArg_ParseTuple(arguments, "O&s", to_report, &report, &path)
               ? PyFloat_FromDouble(steadfit_report_number(report, path))
               : NULL;
}

static PyObject *report_text(PyObject *module, PyObject *arguments) {
    (void)module;
    steadfit_report *report = NULL;
    const char *path = NULL;
    return PyArg_ParseTuple(arguments, "O&s", to_report, &report, &path)
               ? Py_BuildValue("z", steadfit_report_text(report, path))
               : NULL;
}

static PyObject *report_table(PyObject *module, PyObject *arguments) {
    (void)module;
    steadfit_report *report = NULL;
    const char *table = NULL;
    PyObject *columns =
        PyArg_ParseTuple(arguments, "O&s", to_report, &report, &table) ? PyList_New(0) : NULL;
    for (int32_t k = 0; columns != NULL && steadfit_report_column_name(report, table, k) != NULL;
         k++) {
        const char *name = steadfit_report_column_name(report, table, k);
        append(&columns, Py_BuildValue("sN", name,
                                       doubles(steadfit_report_column(report, table, name),
                                               steadfit_report_table_length(report, table))));
    }
    return columns;
}

PyMethodDef report_functions[] = {
    FUNCTION(report_json, METH_O),
    FUNCTION(report_summary, METH_O),
    FUNCTION(report_html, METH_VARARGS),
    FUNCTION(check_output, METH_VARARGS),
    FUNCTION(replace_file, METH_VARARGS),
    FUNCTION(report_number, METH_VARARGS),
    FUNCTION(report_text, METH_VARARGS),
    FUNCTION(report_table, METH_VARARGS),
    {NULL, NULL, 0, NULL},
};
