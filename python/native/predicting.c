/* What a model says of new rows. */
#include "module.h"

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
        !call_set_offsets(&self, offsets)) {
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
           call_set_offsets(self, offsets);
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

static PyObject *transform(PyObject *module, PyObject *arguments) {
    (void)module;
    SCOPED_CALL(self);
    steadfit_model *model = NULL;
    PyObject *unused = NULL;
    steadfit_report *report = NULL;
    return take_new_rows(&self, arguments, &model, &unused) &&
                   CALL(&self,
                        steadfit_transform(model, self.data, self.options, &report, &self.error))
               ? remarks_on_rows(&self, model, NULL, report)
               : NULL;
}

PyMethodDef predicting_functions[] = {
    FUNCTION(predict, METH_VARARGS),
    FUNCTION(predict_interval, METH_VARARGS),
    FUNCTION(contributions, METH_VARARGS),
    FUNCTION(transform, METH_VARARGS),
    {NULL, NULL, 0, NULL},
};
