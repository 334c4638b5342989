/* A model's parts, and its files. */
#include "module.h"

#include <stdlib.h>

static PyObject *model_parts(PyObject *module, PyObject *capsule) {
    (void)module;
    steadfit_model *model = NULL;
    PyObject *names = to_model(capsule, &model) ? PyList_New(0) : NULL;
    for (int32_t k = 0; names != NULL && k < steadfit_model_class_count(model); k++) {
        append(&names, PyUnicode_FromString(steadfit_model_class_name(model, k)));
    }
    if (names == NULL) {
        return NULL;
    }
    const int32_t outputs = steadfit_model_outputs(model);
    return Py_BuildValue(
        "NNN", doubles(steadfit_model_weights(model), outputs * steadfit_model_columns(model)),
        doubles(steadfit_model_intercepts(model), outputs), names);
}

static void release_holder(PyObject *capsule) {
    Py_XDECREF((PyObject *)PyCapsule_GetContext(capsule));
}

/* Each keeps the model that holds it alive. */
static PyObject *model_targets(PyObject *module, PyObject *capsule) {
    (void)module;
    steadfit_model *model = NULL;
    PyObject *targets = to_model(capsule, &model) ? PyList_New(0) : NULL;
    for (int32_t k = 0; targets != NULL && k < steadfit_model_target_count(model); k++) {
        PyObject *own =
            PyCapsule_New((void *)steadfit_model_target(model, k), MODEL, release_holder);
        if (own != NULL) {
            (void)PyCapsule_SetContext(own, Py_NewRef(capsule));
        }
        append(&targets, own);
    }
    return targets;
}

static PyObject *model_describe(PyObject *module, PyObject *capsule) {
    (void)module;
    SCOPED_CALL(self);
    steadfit_model *model = NULL;
    steadfit_report *report = NULL;
    return to_model(capsule, &model) &&
                   CALL(&self, steadfit_model_describe(model, &report, &self.error))
               ? wrap_report(report)
               : NULL;
}

static PyObject *model_save(PyObject *module, PyObject *arguments) {
    (void)module;
    SCOPED_CALL(self);
    steadfit_model *model = NULL;
    const char *path = NULL;
    return PyArg_ParseTuple(arguments, "O&y", to_model, &model, &path) &&
                   CALL(&self, steadfit_model_save(model, path, &self.error))
               ? Py_NewRef(Py_None)
               : NULL;
}

static PyObject *model_load(PyObject *module, PyObject *arguments) {
    (void)module;
    SCOPED_CALL(self);
    steadfit_model *model = NULL;
    const char *path = NULL;
    return PyArg_ParseTuple(arguments, "y", &path) &&
                   CALL(&self, steadfit_model_load(path, &model, &self.error))
               ? wrap_model(model)
               : NULL;
}

static PyObject *model_to_text(PyObject *module, PyObject *capsule) {
    (void)module;
    SCOPED_CALL(self);
    steadfit_model *model = NULL;
    char *text = NULL;
    PyObject *result =
        to_model(capsule, &model) && CALL(&self, steadfit_model_to_text(model, &text, &self.error))
            ? PyUnicode_FromString(text)
            : NULL;
    free(text);
    return result;
}

static PyObject *model_from_text(PyObject *module, PyObject *arguments) {
    (void)module;
    SCOPED_CALL(self);
    steadfit_model *model = NULL;
    const char *text = NULL;
    return PyArg_ParseTuple(arguments, "s", &text) &&
                   CALL(&self, steadfit_model_from_text(text, &model, &self.error))
               ? wrap_model(model)
               : NULL;
}

static PyObject *model_export(PyObject *module, PyObject *arguments) {
    (void)module;
    SCOPED_CALL(self);
    steadfit_model *model = NULL;
    PyObject *options = NULL;
    char *text = NULL;
    PyObject *result =
        PyArg_ParseTuple(arguments, "O&O!", to_model, &model, &PyDict_Type, &options) &&
                call_set_options(&self, options) &&
                CALL(&self, steadfit_export(model, self.options, &text, &self.error))
            ? PyUnicode_FromString(text)
            : NULL;
    free(text);
    return result;
}

static PyObject *model_formula(PyObject *module, PyObject *arguments) {
    (void)module;
    SCOPED_CALL(self);
    steadfit_model *model = NULL;
    PyObject *options = NULL;
    steadfit_report *report = NULL;
    return PyArg_ParseTuple(arguments, "O&O!", to_model, &model, &PyDict_Type, &options) &&
                   call_set_options(&self, options) &&
                   CALL(&self, steadfit_model_formula(model, self.options, &report, &self.error))
               ? wrap_report(report)
               : NULL;
}

PyMethodDef model_functions[] = {
    FUNCTION(model_export, METH_VARARGS), FUNCTION(model_formula, METH_VARARGS),
    FUNCTION(model_parts, METH_O),        FUNCTION(model_describe, METH_O),
    FUNCTION(model_save, METH_VARARGS),   FUNCTION(model_load, METH_VARARGS),
    FUNCTION(model_to_text, METH_O),      FUNCTION(model_from_text, METH_VARARGS),
    FUNCTION(model_targets, METH_O),      {NULL, NULL, 0, NULL},
};
