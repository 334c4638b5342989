/* steadfit._native: the library's functions, with models and reports as capsules.
 * steadfit/_native.pyi gives their signatures. */
#include "call.h"

#include <stdlib.h>

static const char MODEL[] = "steadfit.model";
static const char REPORT[] = "steadfit.report";

static void free_model(PyObject *capsule) {
    steadfit_model_free(PyCapsule_GetPointer(capsule, MODEL));
}

static void free_report(PyObject *capsule) {
    steadfit_report_free(PyCapsule_GetPointer(capsule, REPORT));
}

static PyObject *wrap_model(steadfit_model *model) {
    PyObject *capsule = PyCapsule_New(model, MODEL, free_model);
    if (capsule == NULL) {
        steadfit_model_free(model);
    }
    return capsule;
}

static PyObject *wrap_report(steadfit_report *report) {
    PyObject *capsule = PyCapsule_New(report, REPORT, free_report);
    if (capsule == NULL) {
        steadfit_report_free(report);
    }
    return capsule;
}

/* Converters for "O&". */
static int to_model(PyObject *capsule, void *model) {
    *(steadfit_model **)model = PyCapsule_GetPointer(capsule, MODEL);
    return *(steadfit_model **)model != NULL;
}

static int to_model_or_none(PyObject *capsule, void *model) {
    return capsule == Py_None || to_model(capsule, model);
}

static int to_report(PyObject *capsule, void *report) {
    *(steadfit_report **)report = PyCapsule_GetPointer(capsule, REPORT);
    return *(steadfit_report **)report != NULL;
}

static PyObject *doubles(const double *values, int64_t count) {
    return PyByteArray_FromStringAndSize((const char *)values, count * (Py_ssize_t)sizeof *values);
}

/* Takes the item over. On failure the list is dropped. */
static void append(PyObject **list, PyObject *item) {
    if (item == NULL || PyList_Append(*list, item) != 0) {
        Py_CLEAR(*list);
    }
    Py_XDECREF(item);
}

static bool set_targets(call *self, PyObject *targets, PyObject *names) {
    array borrowed;
    if (!call_borrow(self, targets, steadfit_data_rows(self->data), &borrowed)) {
        return false;
    }
    if (names == Py_None) {
        return CALL(self, steadfit_data_set_targets(self->data, borrowed.start, &self->error));
    }
    const char **texts = call_texts(self, names);
    const int32_t count = (int32_t)PyTuple_Size(names);
    return texts != NULL && CALL(self, steadfit_data_set_classes(self->data, borrowed.start, count,
                                                                 texts, &self->error));
}

/* As in _estimator.py. */
enum { WEIGHTS, COUNTS, REPEATS };

/* `targets` may be a tuple of (name, targets, class names). */
static bool set_all_targets(call *self, PyObject *targets, PyObject *names) {
    if (!PyTuple_Check(targets)) {
        return set_targets(self, targets, names);
    }
    for (Py_ssize_t k = 0; k < PyTuple_Size(targets); k++) {
        const char *name = NULL;
        PyObject *own = NULL;
        if (!PyArg_ParseTuple(PyTuple_GetItem(targets, k), "sOO", &name, &own, &names) ||
            !set_targets(self, own, names) ||
            !CALL(self, steadfit_data_add_target(self->data, name, &self->error))) {
            return false;
        }
    }
    return true;
}

static bool set_weights_and_groups(call *self, PyObject *weights, int kind, PyObject *groups) {
    const Py_ssize_t rows = steadfit_data_rows(self->data);
    array weight_array;
    array group_array;
    return call_borrow(self, weights, rows, &weight_array) &&
           call_borrow(self, groups, rows, &group_array) &&
           (weights == Py_None ||
            CALL(self, kind == REPEATS
                           ? steadfit_data_set_repeats(self->data, weight_array.start, &self->error)
                           : steadfit_data_set_weights(self->data, weight_array.start,
                                                       kind == COUNTS, &self->error))) &&
           (groups == Py_None ||
            CALL(self, steadfit_data_set_groups(self->data, group_array.start, &self->error)));
}

static bool set_offsets(call *self, PyObject *offsets) {
    array borrowed;
    return offsets == Py_None ||
           (call_borrow(self, offsets, steadfit_data_rows(self->data), &borrowed) &&
            CALL(self, steadfit_data_set_offsets(self->data, borrowed.start, &self->error)));
}

static PyObject *train(PyObject *module, PyObject *arguments) {
    (void)module;
    SCOPED_CALL(self);
    int audits = 0;
    int weight_kind = WEIGHTS;
    PyObject *options = NULL;
    PyObject *table_options = NULL;
    PyObject *rows = NULL;
    PyObject *targets = NULL;
    PyObject *names = NULL;
    PyObject *weights = NULL;
    PyObject *groups = NULL;
    PyObject *offsets = NULL;
    steadfit_model *start = NULL;
    steadfit_model *guess = NULL;
    if (!PyArg_ParseTuple(arguments, "pO!OO!(OO)(Oi)OOO&O&", &audits, &PyDict_Type, &options,
                          &table_options, &PyTuple_Type, &rows, &targets, &names, &weights,
                          &weight_kind, &groups, &offsets, to_model_or_none, &start,
                          to_model_or_none, &guess)) {
        return NULL;
    }
    const bool is_table = table_options != Py_None;
    if (!call_set_options(&self, is_table ? table_options : options) ||
        !call_set_rows(&self, rows, start) || (is_table && !call_set_options(&self, options)) ||
        !set_all_targets(&self, targets, names) || !set_offsets(&self, offsets) ||
        !set_weights_and_groups(&self, weights, weight_kind, groups)) {
        return NULL;
    }
    steadfit_options_set_start(self.options, start);
    steadfit_options_set_guess(self.options, guess);
    steadfit_model *model = NULL;
    steadfit_report *report = NULL;
    steadfit_report *effects = NULL;
    if (!CALL(&self, (audits ? steadfit_audit : steadfit_fit)(self.data, self.options, &model,
                                                              &report, &self.error)) ||
        (is_table &&
         !CALL(&self, steadfit_effects(model, self.data, self.options, &effects, &self.error)))) {
        steadfit_report_free(effects);
        steadfit_model_free(model);
        steadfit_report_free(report);
        return NULL;
    }
    return Py_BuildValue("NNN", wrap_model(model), wrap_report(report),
                         is_table ? wrap_report(effects) : Py_NewRef(Py_None));
}

/* The notes on how new rows were read, a report of the cautions about them, and `other`, which is
 * taken over, unless it is NULL. */
static PyObject *remarks_on_rows(call *self, const steadfit_model *model, const double *scores,
                                 steadfit_report *other) {
    steadfit_report *report = NULL;
    if (!CALL(self, steadfit_check_rows(model, self->data, self->options, scores, &report,
                                        &self->error))) {
        steadfit_report_free(other);
        return NULL;
    }
    PyObject *notes = PyList_New(0);
    for (int32_t k = 0; notes != NULL && steadfit_data_note(self->data, k) != NULL; k++) {
        append(&notes, PyUnicode_FromString(steadfit_data_note(self->data, k)));
    }
    return other != NULL ? Py_BuildValue("NNN", notes, wrap_report(report), wrap_report(other))
                         : Py_BuildValue("NN", notes, wrap_report(report));
}

static PyObject *predict(PyObject *module, PyObject *arguments) {
    (void)module;
    SCOPED_CALL(self);
    steadfit_model *model = NULL;
    PyObject *options = NULL;
    PyObject *rows = NULL;
    PyObject *offsets = NULL;
    PyObject *objects[3] = {NULL};
    if (!PyArg_ParseTuple(arguments, "O&O!O!OOOO", to_model, &model, &PyDict_Type, &options,
                          &PyTuple_Type, &rows, &offsets, &objects[0], &objects[1], &objects[2]) ||
        !call_set_options(&self, options) || !call_set_rows(&self, rows, model) ||
        !set_offsets(&self, offsets)) {
        return NULL;
    }
    const int32_t targets = steadfit_model_target_count(model);
    const int32_t widths[3] = {targets > 0 ? targets : 1, steadfit_model_outputs(model),
                               targets + steadfit_model_class_count(model)};
    array outputs[3];
    for (int k = 0; k < 3; k++) {
        if (!call_borrow(&self, objects[k], steadfit_data_rows(self.data) * widths[k],
                         &outputs[k])) {
            return NULL;
        }
    }
    double *scores =
        outputs[1].start != NULL
            ? outputs[1].start
            : call_allocate(&self, steadfit_data_rows(self.data) * widths[1], sizeof *scores);
    if (scores == NULL ||
        !CALL(&self, steadfit_predict(model, self.data, self.options, outputs[0].start, scores,
                                      outputs[2].start, &self.error))) {
        return NULL;
    }
    return remarks_on_rows(&self, model, scores, NULL);
}

/* The arguments of a call that fills one array. */
static bool take_new_rows(call *self, PyObject *arguments, steadfit_model **model,
                          PyObject **result) {
    PyObject *options = NULL;
    PyObject *rows = NULL;
    PyObject *offsets = NULL;
    return PyArg_ParseTuple(arguments, "O&O!O!OO", to_model, model, &PyDict_Type, &options,
                            &PyTuple_Type, &rows, &offsets, result) &&
           call_set_options(self, options) && call_set_rows(self, rows, *model) &&
           set_offsets(self, offsets);
}

static PyObject *predict_interval(PyObject *module, PyObject *arguments) {
    (void)module;
    SCOPED_CALL(self);
    steadfit_model *model = NULL;
    PyObject *result = NULL;
    if (!take_new_rows(&self, arguments, &model, &result)) {
        return NULL;
    }
    const int32_t classes = steadfit_model_class_count(model);
    const int32_t width = classes > 0 ? classes : 2 * steadfit_model_outputs(model);
    array intervals;
    steadfit_report *report = NULL;
    return call_borrow(&self, result, steadfit_data_rows(self.data) * width, &intervals) &&
                   CALL(&self, steadfit_predict_interval(model, self.data, self.options,
                                                         intervals.start, &report, &self.error))
               ? remarks_on_rows(&self, model, NULL, report)
               : NULL;
}

static PyObject *contributions(PyObject *module, PyObject *arguments) {
    (void)module;
    SCOPED_CALL(self);
    steadfit_model *model = NULL;
    PyObject *result = NULL;
    if (!take_new_rows(&self, arguments, &model, &result)) {
        return NULL;
    }
    const int64_t count = steadfit_data_rows(self.data);
    const int64_t per_row = (steadfit_model_input_count(model) + 1) * steadfit_model_outputs(model);
    array parts;
    return call_borrow(&self, result, count * per_row, &parts) &&
                   CALL(&self, steadfit_contributions(model, self.data, self.options, 0, count,
                                                      parts.start, &self.error))
               ? remarks_on_rows(&self, model, NULL, NULL)
               : NULL;
}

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

static bool write_text(FILE *stream, const void *text) {
    (void)fputs(text, stream);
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
    const char *text = NULL;
    return PyArg_ParseTuple(arguments, "ys", &path, &text) &&
                   CALL(&self, steadfit_replace_file(path, write_text, text, &self.error))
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

#define FUNCTION(name, flags)                                                                      \
    { #name, name, flags, NULL }

static PyMethodDef functions[] = {
    FUNCTION(train, METH_VARARGS),
    FUNCTION(predict, METH_VARARGS),
    FUNCTION(predict_interval, METH_VARARGS),
    FUNCTION(contributions, METH_VARARGS),
    FUNCTION(model_parts, METH_O),
    FUNCTION(model_describe, METH_O),
    FUNCTION(model_save, METH_VARARGS),
    FUNCTION(model_load, METH_VARARGS),
    FUNCTION(model_to_text, METH_O),
    FUNCTION(model_from_text, METH_VARARGS),
    FUNCTION(report_json, METH_O),
    FUNCTION(report_summary, METH_O),
    FUNCTION(report_html, METH_VARARGS),
    FUNCTION(check_output, METH_VARARGS),
    FUNCTION(replace_file, METH_VARARGS),
    FUNCTION(report_number, METH_VARARGS),
    FUNCTION(report_text, METH_VARARGS),
    FUNCTION(report_table, METH_VARARGS),
    FUNCTION(plan, METH_VARARGS),
    FUNCTION(describe_options, METH_NOARGS),
    FUNCTION(version, METH_NOARGS),
    FUNCTION(model_targets, METH_O),
    {NULL, NULL, 0, NULL},
};

static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "steadfit._native",
                                        .m_methods = functions};

PyMODINIT_FUNC PyInit__native(void) { /* NOLINT(bugprone-reserved-identifier): Python's name */
    return PyModuleDef_Init(&definition);
}
