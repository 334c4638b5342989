"""The library's cautions, as warnings."""

import warnings
from itertools import count

from steadfit import _native, _options


class Caution(UserWarning):
    """A reason to doubt a fit's figures. `code` is as in `report_["cautions"]`."""

    code = ""


def warn_of(report: object, stacklevel: int) -> None:
    """Entry by entry, since the whole report takes long to parse."""
    for k in count():
        text = _native.report_text(report, f"cautions.{k}.text")
        if text is None:
            return
        caution = Caution(_options.with_parameter_names(text))
        caution.code = str(_native.report_text(report, f"cautions.{k}.code"))
        warnings.warn(caution, stacklevel=stacklevel + 1)
