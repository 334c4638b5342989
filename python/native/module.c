/* steadfit._native: the library's functions, with models and reports as capsules.
 * steadfit/_native.pyi gives their signatures. */
#include "module.h"

const char MODEL[] = "steadfit.model";
static const char REPORT[] = "steadfit.report";

static void free_model(PyObject *capsule) {
    steadfit_model_free(PyCapsule_GetPointer(capsule, MODEL));
}

static void free_report(PyObject *capsule) {
    steadfit_report_free(PyCapsule_GetPointer(capsule, REPORT));
}

PyObject *wrap_model(steadfit_model *model) {
    PyObject *capsule = PyCapsule_New(model, MODEL, free_model);
    if (capsule == NULL) {
        steadfit_model_free(model);
    }
    return capsule;
}

PyObject *wrap_report(steadfit_report *report) {
    PyObject *capsule = PyCapsule_New(report, REPORT, free_report);
    if (capsule == NULL) {
        steadfit_report_free(report);
    }
    return capsule;
}

int to_model(PyObject *capsule, void *model) {
    *(steadfit_model **)model = PyCapsule_GetPointer(capsule, MODEL);
    return *(steadfit_model **)model != NULL;
}

int to_model_or_none(PyObject *capsule, void *model) {
    return capsule == Py_None || to_model(capsule, model);
}

int to_report(PyObject *capsule, void *report) {
    *(steadfit_report **)report = PyCapsule_GetPointer(capsule, REPORT);
    return *(steadfit_report **)report != NULL;
}

PyObject *doubles(const double *values, int64_t count) {
    return PyByteArray_FromStringAndSize((const char *)values, count * (Py_ssize_t)sizeof *values);
}

void append(PyObject **list, PyObject *item) {
    if (item == NULL || PyList_Append(*list, item) != 0) {
        Py_CLEAR(*list);
    }
    Py_XDECREF(item);
}

static PyObject *plan(PyObject *module, PyObject *arguments) {
    (void)module;
    SCOPED_CALL(self);
    PyObject *options = NULL;
    steadfit_report *report = NULL;
    return PyArg_ParseTuple(arguments, "O!", &PyDict_Type, &options) &&
                   call_set_options(&self, options) &&
                   CALL(&self, steadfit_plan(self.options, &report, &self.error))
               ? wrap_report(report)
               : NULL;
}

static PyObject *describe_options(PyObject *module, PyObject *unused) {
    (void)module;
    (void)unused;
    SCOPED_CALL(self);
    steadfit_report *report = NULL;
    return CALL(&self, steadfit_options_describe(&report, &self.error)) ? wrap_report(report)
                                                                        : NULL;
}

static PyObject *version(PyObject *module, PyObject *unused) {
    (void)module;
    (void)unused;
    return PyUnicode_FromString(steadfit_version());
}

static int add_functions(PyObject *module) {
    return PyModule_AddFunctions(module, training_functions) ||
                   PyModule_AddFunctions(module, predicting_functions) ||
                   PyModule_AddFunctions(module, model_functions) ||
                   PyModule_AddFunctions(module, report_functions)
               ? -1
               : 0;
}

static PyMethodDef functions[] = {
    FUNCTION(hold_stream, METH_O),
    FUNCTION(plan, METH_VARARGS),
    FUNCTION(describe_options, METH_NOARGS),
    FUNCTION(version, METH_NOARGS),
    {NULL, NULL, 0, NULL},
};

static PyModuleDef_Slot slots[] = {{Py_mod_exec, __extension__(void *) add_functions}, {0, NULL}};

static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "steadfit._native",
                                        .m_methods = functions, .m_slots = slots};

PyMODINIT_FUNC PyInit__native(void) { /* NOLINT(bugprone-reserved-identifier): Python's name */
    return PyModuleDef_Init(&definition);
}
